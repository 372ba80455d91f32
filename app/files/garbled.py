"""Recognising the rows of a file that once came in under a wrong encoding, and so under other texts and ids.

That encoding was not recorded. So a sample of rows is garbled with each likely one, and looked up among the stored.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from sqlalchemy import Connection

from app.files.ids import Ids
from app.files.rows import AnyRow, File, ReportRow, Row
from app.files.stored import LookUp, StoredText, has_cases, stored_cases, stored_reports
from app.labels.form import Form
from app.text import clean

_SAMPLE = 12
_ENCODINGS = (  # The likeliest mistake comes first.
    *("cp1252", "utf-8", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp850", "cp866"),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-15", "mac-roman", "koi8-r", "koi8-u"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jis_2004"),
)


def garbled_labels(connection: Connection, file: File[Row], longest: int) -> dict[int, Row]:
    """By their index, the rows that are stored garbled, each as it is stored."""
    form = Form(connection)

    def as_stored(row: Row, wrong: Row, case: StoredText) -> Row | None:
        if case.text is not None and not (case.answers and case.has_text(wrong.text)):
            return None
        answers = dict(row.answers)
        for key, names in wrong.own_answers.items():
            if key in answers and names != row.own_answers[key] and case.has_had(form.get(key), names):
                answers[key] = names
        return replace(row, id=wrong.id, text=wrong.text if case.text else row.text, answers=answers)

    return _stored_garbled(file, longest, partial(stored_cases, connection), as_stored) if has_cases(connection) else {}


def garbled_reports(connection: Connection, file: File[ReportRow], longest: int) -> dict[int, ReportRow]:
    def as_stored(row: ReportRow, wrong: ReportRow, report: StoredText) -> ReportRow | None:
        if report.text is None:
            return replace(row, id=wrong.id)
        return wrong if report.has_text(wrong.text) else None

    return _stored_garbled(file, longest, partial(stored_reports, connection), as_stored)


def _stored_garbled(
    file: File[AnyRow], longest: int, look_up: LookUp, as_stored: Callable[[AnyRow, AnyRow, StoredText], AnyRow | None]
) -> dict[int, AnyRow]:
    def matches(rows: Sequence[AnyRow], wrongs: Sequence[AnyRow], stored: dict[str, StoredText]) -> dict[int, AnyRow]:
        return {
            index: found
            for index, (row, wrong) in enumerate(zip(rows, wrongs, strict=True))
            if wrong.id in stored and (found := as_stored(row, wrong, stored[wrong.id])) and found != row
        }

    if file.encoding is None or not (sample := list(islice(_telling(file.rows, longest), _SAMPLE))):
        return {}
    tried = {wrong: _misread(sample, file.prefix, file.encoding, wrong) for wrong in _ENCODINGS}
    stored = look_up({row.id for rows in tried.values() for row in rows})
    hits = {wrong: len(matches(sample, rows, stored)) for wrong, rows in tried.items()}
    if not max(hits.values()):
        return {}
    misread = _misread(file.rows, file.prefix, file.encoding, max(hits, key=hits.__getitem__))
    stored = look_up(row.id for row in file.rows) | look_up(row.id for row in misread)
    found = matches(file.rows, misread, stored)
    # A row that is also stored with its right text is left as it is.
    return {at: row for at, row in found.items() if row.id == file.rows[at].id or file.rows[at].id not in stored}


def _own_cells(row: Row | ReportRow) -> list[str]:
    names = row.own_answers.values() if isinstance(row, Row) else ()
    return [row.text, row.own_id or "", *chain(*names)]


def _telling(rows: Iterable[AnyRow], longest: int) -> Iterable[AnyRow]:
    """The rows with a non-ASCII character that no earlier row had. Such rows tell similar encodings apart."""
    seen = set(map(chr, range(128)))
    for row in rows:
        cells = _own_cells(row)
        if max(map(len, cells)) <= longest and not (characters := "".join(cells)).isascii():
            if not seen.issuperset(characters):
                yield row
            seen.update(characters)


def _misread(rows: Iterable[AnyRow], prefix: str, right: str, wrong: str) -> list[AnyRow]:
    def garble(cell: str) -> str:
        return cell if cell.isascii() else clean(cell.encode(right, "replace").decode(wrong, "replace"))

    ids, misread = Ids(prefix), []
    for row in rows:
        changed = replace(row, text=garble(row.text))
        if isinstance(changed, Row):
            own = {key: tuple(garble(name).strip() for name in names) for key, names in changed.own_answers.items()}
            changed = replace(changed, own_answers=own, own_label=garble(changed.own_label).strip())
        elif changed.link:
            changed = replace(changed, link=garble(changed.link))
        id = prefix + garble(row.own_id) if row.own_id else changed.made_id(ids, row.occurred_at)
        misread.append(replace(changed, id=id))
    return misread
