"""Recognising labels that an earlier import stored under other ids, because it read other id or date columns."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from app.database.batches import rows_in
from app.database.tables import cases, events, imports, texts
from app.files.earlier import stored_earlier
from app.files.ids import MADE_ID
from app.files.rows import File, Row
from app.files.stored import has_cases, stored_case_texts, stored_cases
from app.labels.choices import HAS_LABEL, read_choices
from app.labels.form import Form
from app.text import digest

_FIRST_LABELS = cases.join(events, events.c.number == cases.c.id)

_Label = frozenset[tuple[int, frozenset[int | None]]]
"""With its question's id, the answer to the first question. All answers instead, if that question has none."""


@dataclass
class Twins:
    """Rows are given by their index."""

    ids: dict[int, str] = field(default_factory=dict)  # Of the stored cases that these rows are.
    erased: dict[int, str] = field(default_factory=dict)  # Likewise, of erased cases.
    by_text: dict[int, str] = field(default_factory=dict)  # Likewise, of cases that these rows add answers to.
    maybe_erased: set[int] = field(default_factory=set)
    repeats: int = 0  # Other new rows that have the text of a stored case.


class _PossibleTwin(NamedTuple):
    id: str
    text: str
    label: _Label  # As it was first given.
    answers_first: bool  # Whether that label answers the first question.
    import_id: int | None
    occurred_at: datetime | None  # None if its file gave no date.


@dataclass
class _EarlierImport:
    labelled: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    possible: list[_PossibleTwin] = field(default_factory=list)  # Those with the text of a new row.


def find_twins(connection: Connection, file: File[Row], *, any_date: bool) -> Twins:
    """A new row's twin is an imported case with its text and label, and with neither another id nor another date.

    The same words can well be reported twice, so twins count only if the file holds most of their import. With
    `any_date`, the dates may differ in the one import that has most of the file's rows.

    Rows that have no twin may still add answers to a case; see `_by_text`.
    """
    form, rows, look_up = Form(connection), file.rows, partial(stored_case_texts, connection)
    if not has_cases(connection):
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

    alike = [case for case in _with_texts(connection, list(unmatched), form) if case.id not in known]
    possible = [case for case in alike if could_be_a_row(case.id)]
    find = cache(lambda key, name: form.get(key).classes.find(name))

    def label_of(row: Row) -> _Label:
        return _label(form, {form.get(key).id: map(partial(find, key), names) for key, names in row.answers.items()})

    remade_ids, misses_erased = {id for id, _ in remade.values()}, False
    earlier_imports = _imports(connection, possible, known if any_date else set())
    for rank, earlier in enumerate(earlier_imports):
        indexes = sorted(index for text in {case.text for case in earlier.possible} for index in unmatched[text])
        mends = any_date and rank == 0
        pairs = _pair({index: rows[index] for index in indexes}, earlier.possible, label_of, mends)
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
    adding = {index: rows[index] for index in sorted(rest) if not rows[index].own_id}
    paired = set(twins.ids.values())
    twins.by_text = _by_text(connection, form, adding, [case for case in possible if case.id not in paired])
    rest -= twins.by_text.keys()
    for earlier in earlier_imports:
        if not earlier.labelled.isdisjoint(twins.by_text.values()):
            misses_erased |= any(map(could_be_a_row, earlier.erased))
    if misses_erased:
        twins.maybe_erased = rest
    else:
        stored_texts = {case.text for case in alike}
        twins.repeats = sum(rows[index].text in stored_texts for index in rest)
    return twins


def _label(form: Form, answers: Mapping[int, Iterable[int | None]]) -> _Label:
    return frozenset((id, frozenset(answers[id])) for id in ([form.first.id] if form.first.id in answers else answers))


def _with_texts(connection: Connection, wanted: Sequence[str], form: Form) -> Iterator[_PossibleTwin]:
    columns = *cases.c["id", "public_id", "occurred_at"], texts.c.text, events.c.import_id, imports.c.created_at
    labelled = select(*columns).select_from(_FIRST_LABELS.join(texts).outerjoin(imports)).where(HAS_LABEL)
    found = list(rows_in(connection, labelled.order_by(cases.c.id), texts.c.digest, map(digest, wanted)))
    answers = read_choices(connection, (row.id for row in found))
    for row in found:
        # A row without a date got the time at which it was stored.
        occurred_at = row.occurred_at if row.import_id and row.occurred_at < row.created_at else None
        own = {id: choice.class_ids for id, choice in form.merged(answers[row.id]).items()}
        yield _PossibleTwin(
            row.public_id, row.text, _label(form, own), form.first.id in own, row.import_id, occurred_at
        )


def _by_text(connection: Connection, form: Form, rows: dict[int, Row], free: Sequence[_PossibleTwin]) -> dict[int, str]:
    """A row goes to the one case with its text if either leaves the first question open, unless it contradicts it."""
    counts = Counter(case.text for case in free)
    only = {case.text: case for case in free if counts[case.text] == 1}
    rows = {
        index: row
        for index, row in rows.items()
        if row.text in only and not (form.first.key in row.answers and only[row.text].answers_first)
    }
    stored = stored_cases(connection, {only[row.text].id for row in rows.values()})
    pairs = {}
    for index, row in rows.items():
        case = only.get(row.text)
        if case is None or (row.occurred_at and case.occurred_at not in (None, row.occurred_at)):
            continue
        had, given = stored[case.id], {form.get(key): names for key, names in row.answers.items()}
        answered = {question_id for question_id, _ in had.answers}
        if all(question.id not in answered or had.has_had(question, names) for question, names in given.items()):
            pairs[index] = only.pop(row.text).id
    return pairs


def _imports(connection: Connection, possible: Sequence[_PossibleTwin], known: set[str]) -> list[_EarlierImport]:
    """The imports that made these cases, starting with the one that has most of them, or else the newest."""
    found: dict[int, _EarlierImport] = defaultdict(_EarlierImport)
    imported = select(events.c.import_id).select_from(_FIRST_LABELS).where(events.c.import_id.is_not(None))
    shares = Counter(row.import_id for row in rows_in(connection, imported, cases.c.public_id, known))
    for case in possible:
        if case.import_id:
            found[case.import_id].possible.append(case)
    for id, earlier in found.items():
        shares[id] += len({case.text for case in earlier.possible})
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
    rows: dict[int, Row], possible: Sequence[_PossibleTwin], label_of: Callable[[Row], _Label], any_date: bool
) -> dict[int, str]:
    """Give each case to one row at most, the surest matches first."""
    pairs: dict[int, str] = {}

    def match(some_rows: dict[int, Row], some_cases: Iterable[_PossibleTwin], *, by_date: bool) -> None:
        free: dict[object, deque[str]] = defaultdict(deque)
        paired = set(pairs.values())
        for case in some_cases:
            if case.id not in paired:
                free[case.text, case.label, by_date and case.occurred_at].append(case.id)
        for index, row in some_rows.items():
            wanted = row.text, label_of(row), by_date and row.occurred_at
            if index not in pairs and (ids := free.get(wanted)):
                pairs[index] = ids.popleft()

    undated_rows = {index: row for index, row in rows.items() if row.occurred_at is None}
    match(rows, possible, by_date=True)
    match(rows, [case for case in possible if case.occurred_at is None], by_date=False)
    match(rows if any_date else undated_rows, possible, by_date=False)
    return pairs
