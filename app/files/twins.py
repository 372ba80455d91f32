"""Recognising labels that an earlier import stored under other ids, because it read other id or date columns."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from app.database.batches import rows_in
from app.database.tables import cases, choices, events, imports, texts
from app.files.earlier import stored_earlier
from app.files.ids import MADE_ID
from app.files.rows import File, Row
from app.files.stored import stored_cases
from app.labels.choices import HAS_LABEL
from app.labels.classes import Classes
from app.labels.form import Form
from app.text import digest

_FIRST_LABELS = cases.join(events, events.c.number == cases.c.id)


@dataclass
class Twins:
    """Rows are given by their index."""

    ids: dict[int, str] = field(default_factory=dict)  # Of the stored cases that these rows are.
    erased: dict[int, str] = field(default_factory=dict)  # Likewise, of erased cases.
    maybe_erased: set[int] = field(default_factory=set)
    repeats: int = 0  # Other new rows that have the text of a stored case.


class _Candidate(NamedTuple):
    id: str
    text: str
    class_id: int  # Of its first label.
    import_id: int | None
    occurred_at: datetime | None  # None if its file gave no date.


@dataclass
class _EarlierImport:
    labelled: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    candidates: list[_Candidate] = field(default_factory=list)  # Those with the text of a new row.


def find_twins(connection: Connection, file: File[Row], *, any_date: bool) -> Twins:
    """A new row's twin is an imported case with its text and label, and with neither another id nor another date.

    The same words can well be reported twice, so twins count only if the file holds most of their import. With
    `any_date`, the dates may differ in the one import that has most of the file's rows.
    """
    classes, rows, look_up = Form(connection).first.classes, file.rows, partial(stored_cases, connection)
    if not classes.names:
        return Twins()
    known = set(look_up({row.id for row in rows}))
    new = [index for index, row in enumerate(rows) if row.id not in known]
    if not new:
        return Twins()
    remade = stored_earlier(file, new, look_up)
    twins = Twins(erased={index: id for index, (id, case) in remade.items() if case.text is None})
    known.update(twins.erased.values())
    unmatched: dict[str, set[int]] = defaultdict(set)
    for index in new:
        if index not in twins.erased:
            unmatched[rows[index].text].add(index)
    has_ids = any(rows[index].own_id for index in new)

    def could_be_a_row(id: str) -> bool:
        return id not in known and id.startswith(file.prefix) and (not has_ids or bool(MADE_ID.fullmatch(id)))

    alike = [case for case in _with_texts(connection, list(unmatched), classes) if case.id not in known]
    candidates = [case for case in alike if could_be_a_row(case.id)]
    class_ids = {label: classes.find(label) for label in {row.label for row in rows}}
    remade_ids, misses_erased = {id for id, _ in remade.values()}, False
    for rank, earlier in enumerate(_imports(connection, candidates, known if any_date else set())):
        indexes = sorted(index for text in {case.text for case in earlier.candidates} for index in unmatched[text])
        mends = any_date and rank == 0
        pairs = _pair({index: rows[index] for index in indexes}, earlier.candidates, class_ids, mends)
        found = {*pairs.values(), *((earlier.labelled | earlier.erased) & known)}
        is_coincidence = len(found) == 1 and len(rows) > 1 and not twins.ids
        if is_coincidence or len(found) <= len(earlier.labelled - found):
            continue
        twins.ids |= pairs
        for index in pairs:
            unmatched[rows[index].text].remove(index)
        # If the earlier ids of all paired rows could be made again, any erased row was recognised that way too.
        if mends or not remade_ids.issuperset(pairs.values()):
            misses_erased |= any(map(could_be_a_row, earlier.erased))
    rest = {index for indexes in unmatched.values() for index in indexes}
    if misses_erased:
        twins.maybe_erased = rest
    else:
        stored_texts = {case.text for case in alike}
        twins.repeats = sum(rows[index].text in stored_texts for index in rest)
    return twins


def _with_texts(connection: Connection, wanted: Sequence[str], classes: Classes) -> Iterator[_Candidate]:
    columns = *cases.c["public_id", "occurred_at"], texts.c.text, events.c.import_id, choices.c.class_id
    labelled = (
        select(*columns, imports.c.created_at)
        .select_from(_FIRST_LABELS.join(choices).join(texts).outerjoin(imports))
        .where(HAS_LABEL, choices.c.class_id.in_(classes.current))
        .order_by(cases.c.id)
    )
    for row in rows_in(connection, labelled, texts.c.digest, map(digest, wanted)):
        # A row without a date got the time at which it was stored.
        occurred_at = row.occurred_at if row.import_id and row.occurred_at < row.created_at else None
        yield _Candidate(row.public_id, row.text, classes.current[row.class_id], row.import_id, occurred_at)


def _imports(connection: Connection, candidates: Sequence[_Candidate], known: set[str]) -> list[_EarlierImport]:
    """Those that made these cases, starting with the one that has most of them, or else the newest."""
    found: dict[int, _EarlierImport] = defaultdict(_EarlierImport)
    imported = select(events.c.import_id).select_from(_FIRST_LABELS).where(events.c.import_id.is_not(None))
    shares = Counter(row.import_id for row in rows_in(connection, imported, cases.c.public_id, known))
    for case in candidates:
        if case.import_id:
            found[case.import_id].candidates.append(case)
    for id, earlier in found.items():
        shares[id] += len({case.text for case in earlier.candidates})
    # Erasure deletes a case's events, but an import's events were numbered without a gap.
    spans = select(imports.c.id, imports.c.labels, func.min(events.c.number), func.max(events.c.number))
    spans = spans.join_from(imports, events).group_by(imports.c.id, imports.c.labels)
    members = select(*cases.c["public_id", "status"], events.c.import_id)
    members = members.outerjoin_from(cases, events, events.c.number == cases.c.id)
    for id, size, first, last in list(rows_in(connection, spans, imports.c.id, shares)):
        for member in connection.execute(members.where(cases.c.id > last - size, cases.c.id < first + size)):
            if member.status == "erased":
                found[id].erased.add(member.public_id)
            elif member.status == "labelled" and member.import_id == id:
                found[id].labelled.add(member.public_id)
    return [found[id] for id in sorted(shares, key=lambda id: (shares[id], id), reverse=True)]


def _pair(
    rows: dict[int, Row], candidates: Sequence[_Candidate], class_ids: dict[str, int | None], any_date: bool
) -> dict[int, str]:
    """Give each case to one row at most, the surest matches first."""
    pairs: dict[int, str] = {}

    def match(some_rows: dict[int, Row], some_cases: Iterable[_Candidate], *, by_date: bool = False) -> None:
        free: dict[object, deque[str]] = defaultdict(deque)
        paired = set(pairs.values())
        for case in some_cases:
            if case.id not in paired:
                free[case.text, case.class_id, by_date and case.occurred_at].append(case.id)
        for index, row in some_rows.items():
            if index not in pairs and (ids := free.get((row.text, class_ids[row.label], by_date and row.occurred_at))):
                pairs[index] = ids.popleft()

    undated_cases = [case for case in candidates if case.occurred_at is None]
    undated_rows = {index: row for index, row in rows.items() if row.occurred_at is None}
    match(rows, candidates, by_date=True)
    match(rows, undated_cases)
    match(rows if any_date else undated_rows, candidates)
    return pairs
