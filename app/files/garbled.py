"""Recognising the rows of a file that once came in under a wrong encoding, and so under other texts and ids.

Which wrong one it was is not on record. So some rows are garbled in every way, and the stored cases tell.
"""

import encodings
import pkgutil
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from sqlalchemy import Connection

from app.files.ids import Ids
from app.files.rows import AnyRow, File, ReportRow, Row
from app.files.stored import Stored, stored_cases, stored_reports
from app.labels.classes import Classes
from app.text import clean

_SAMPLE = 12

Garble = Callable[[str], str]


def garbled_labels(connection: Connection, file: File[Row]) -> dict[int, Row]:
    """By their index, the rows that are stored garbled, each as it is stored."""
    classes = Classes(connection)

    def garbled(rows: Iterable[Row], garble: Garble) -> list[Row]:
        ids, changed = Ids(file.prefix), []
        for row in rows:
            text, label = garble(row.text), garble(row.own_label).strip()
            case_id = file.prefix + garble(row.own_id) if row.own_id else ids.of_label(text, label, row.occurred_at)
            changed.append(replace(row, id=case_id, text=text, own_label=label))
        return changed

    def as_stored(row: Row, wrong: Row, case: Stored) -> Row | None:
        if case.text is not None and not (case.class_ids and case.has_text(wrong.text)):
            return None
        had_wrong_label = wrong.own_label != row.own_label and classes.find(wrong.own_label) in case.class_ids
        label = wrong.own_label if had_wrong_label else row.label
        return replace(row, id=wrong.id, text=wrong.text if case.text else row.text, label=label)

    return _stored_garbled(file, garbled, partial(stored_cases, connection), as_stored) if classes.names else {}


def garbled_reports(connection: Connection, file: File[ReportRow]) -> dict[int, ReportRow]:
    """The same for reports with ids of their own."""

    def garbled(rows: Iterable[ReportRow], garble: Garble) -> list[ReportRow]:
        return [
            replace(row, id=file.prefix + garble(row.own_id), text=garble(row.text)) if row.own_id else row
            for row in rows
        ]

    def as_stored(row: ReportRow, wrong: ReportRow, report: Stored) -> ReportRow | None:
        if report.text is None:
            return replace(row, id=wrong.id)
        return wrong if report.has_text(wrong.text) else None

    return _stored_garbled(file, garbled, partial(stored_reports, connection), as_stored)


def _stored_garbled(
    file: File[AnyRow],
    garbled: Callable[[Iterable[AnyRow], Garble], list[AnyRow]],
    look_up: Callable[[Iterable[str]], dict[str, Stored]],
    as_stored: Callable[[AnyRow, AnyRow, Stored], AnyRow | None],
) -> dict[int, AnyRow]:
    def matches(rows: Sequence[AnyRow], wrongs: Sequence[AnyRow], stored: dict[str, Stored]) -> dict[int, AnyRow]:
        return {
            index: found
            for index, (row, wrong) in enumerate(zip(rows, wrongs, strict=True))
            if wrong.id in stored and (found := as_stored(row, wrong, stored[wrong.id])) and found != row
        }

    if file.encoding is None or not (sample := list(islice(_telling(file.rows), _SAMPLE))):
        return {}
    garbles = [partial(_garble, right=file.encoding, wrong=name) for name in _encodings()]
    tried = {garble: garbled(sample, garble) for garble in garbles}
    stored = look_up({row.id for rows in tried.values() for row in rows})
    hits = {garble: len(matches(sample, rows, stored)) for garble, rows in tried.items()}
    if not max(hits.values()):
        return {}
    misread = garbled(file.rows, max(hits, key=hits.__getitem__))
    stored = look_up(row.id for row in file.rows) | look_up(row.id for row in misread)
    found = matches(file.rows, misread, stored)
    # A row that has since come in rightly as well stands for that case.
    return {at: row for at, row in found.items() if row.id == file.rows[at].id or file.rows[at].id not in stored}


def _telling(rows: Iterable[AnyRow]) -> Iterable[AnyRow]:
    """Those with a character outside ASCII that no earlier row had. Such rows tell similar encodings apart."""
    seen = set(map(chr, range(128)))
    for row in rows:
        characters = row.text + (row.own_id or "") + (row.own_label if isinstance(row, Row) else "")
        if not characters.isascii() and not seen.issuperset(characters):
            seen.update(characters)
            yield row


def _garble(cell: str, right: str, wrong: str) -> str:
    return cell if cell.isascii() else clean(cell.encode(right, "replace").decode(wrong, "replace"))


@cache
def _encodings() -> list[str]:
    """Python's character sets, with the likeliest mistake first."""
    family = re.compile(r"cp\d+|utf_8|latin_1|johab|(big5|euc|gb|hp|iso8859|koi8|kz|mac|ptcp|shift|tis).*")
    return ["cp1252", *(each.name for each in pkgutil.iter_modules(encodings.__path__) if family.fullmatch(each.name))]
