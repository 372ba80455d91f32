"""Watching the officers and imports whose labels a new version has learned.

It happens in the transaction that saves the version. So each label is judged once, and a source's last good version is
marked before pruning could take it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple, cast

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, func, select

from app.access import audit
from app.database.connection import Database
from app.database.tables import cases, choices, events, imports, lineages, now, prequential, sources, versions
from app.labels.choices import STANDS, choice_in
from app.labels.form import Form
from app.labels.rebuilds import withdrawal_is_due
from app.labels.weights import APPEAL, WEIGHT
from app.training.contradictions import LEARNED, Mark, Observation, SourceEvidence, SourceWatch
from app.versions.lineages import IS_ACTIVE
from app.versions.source_alert import Finding, LabelSource, raised_source, read_source_alert
from app.webhooks.outbox import Notification, all_addresses, enqueue
from app.wording.message import translatable

YOUNG = 200  # Events. A model that has learned fewer is no measure for an import, and no good version to return to.
IDLE = timedelta(days=30)  # After so long without a label, an officer's evidence goes, and frees its versions.

_EVIDENCE = TypeAdapter(SourceEvidence)
_LATEST = select(*versions.c["version", "lineage_id", "place", "last_event"]).join_from(
    lineages, versions, IS_ACTIVE & (versions.c.version == lineages.c.head_version)
)
_IS_TRAINED = cases.c.split != "test"


class LatestVersion(NamedTuple):
    """Columns of the latest version's row. The defaults hold before there is one."""

    version: int | None = None
    lineage_id: int = 0
    place: int = 0
    last_event: int = 0
    knows_withdrawn: bool = False  # It has learned labels that were withdrawn, and their rebuild has not ended.

    @classmethod
    def read(cls, connection: Connection) -> "LatestVersion":
        row = connection.execute(_LATEST).first()
        return cls(*row)._replace(knows_withdrawn=withdrawal_is_due(connection)) if row else cls()


class _Label(NamedTuple):
    event: int
    source: LabelSource
    answers: list[Observation]  # Empty if it is held out.


def watch_sources(connection: Connection, before: LatestVersion, *, officers: bool) -> None:
    """Judge the labels that the latest version has learned since `before` was the latest. Call before pruning."""
    latest, rows = LatestVersion.read(connection), connection.execute(select(sources)).all()
    is_new = events.c.number.between(before.last_event + 1, latest.last_event)
    if not (officers or rows or connection.scalar(select(exists().where(is_new, events.c.import_id.is_not(None))))):
        return
    raised = raised_source(connection) if any(row.raised_at for row in rows) else None
    if ended := [row.id for row in rows if row.raised_at and not raised]:
        connection.execute(sources.delete().where(sources.c.id.in_(ended)))
    if latest == before:
        return
    current = _current_classes(connection)
    labels = list(_read_labels(connection, latest.lineage_id, is_new, current))
    stored = {LabelSource(row.officer, row.import_id): row for row in rows if not row.raised_at}
    evidence = {source: _evidence_in(row) for source, row in stored.items()}
    good = _last_good_version(before, raised)
    start, begun = Mark(before.last_event + 1, good), _import_across(connection, before.last_event)
    accused = raised and LabelSource(raised.officer, raised.import_id)
    for source in dict.fromkeys(label.source for label in labels if label.source != accused):
        is_new_import = source.import_id not in {None, begun} and before.place >= YOUNG
        if is_new_import or (officers and source.officer):
            evidence.setdefault(source, SourceEvidence(start, start))
    if not (raised or latest.knows_withdrawn):  # A model that has learned bad labels would accuse those who label well.
        watch = SourceWatch(evidence, _learned_by(connection, before, labels, current))
        for event, source, answers in labels:
            if (question_id := watch.see(source, Mark(event, good), answers)) is not None:
                own = evidence.pop(source)
                _raise_alert(connection, source, own, question_id)
                _start_over(evidence.values(), own.baseline)
                break
    for event, source, _ in labels:  # Also those that were not judged keep their source from being idle.
        if source in evidence:
            evidence[source].last_event = max(event, evidence[source].last_event)
    _store(connection, stored, evidence, _import_across(connection, latest.last_event))


def _last_good_version(before: LatestVersion, raised: Row[Any] | None) -> int | None:
    """For a source whose trouble would begin now: one that knows neither suspect nor withdrawn labels."""
    if raised:
        return cast(int | None, raised.baseline_version)
    return None if before.knows_withdrawn else before.version


def forget_officers(database: Database) -> None:
    """Delete the evidence and any alert about officers, for a trainer that may not watch them."""
    of_officers = sources.c.officer.is_not(None)
    with database.reading() as connection:
        if not connection.scalar(select(exists().where(of_officers))):
            return
    with database.writing() as connection:
        connection.execute(sources.delete().where(of_officers))


def _read_labels(
    connection: Connection, lineage_id: int, which: ColumnElement[bool], current: Mapping[int, int]
) -> Iterator[_Label]:
    """First labels only. Corrections and appeals are made because something seemed wrong, and prove nothing."""
    its_prediction = (
        (prequential.c.lineage_id == lineage_id)
        & (prequential.c.case_id == events.c.case_id)
        & (prequential.c.question_id == choices.c.question_id)
    )
    query = (
        select(*events.c["number", "officer", "import_id"], *choices.c["question_id", "class_id"])
        .add_columns(*prequential.c["class_ids", "confidence"], WEIGHT)
        .join_from(events, cases)
        .outerjoin(choices, (choices.c.event == events.c.number) & _IS_TRAINED)
        .outerjoin(prequential, its_prediction)
        .where(which, events.c.kind == "label", ~events.c.withdrawn)
        .order_by(events.c.number, choices.c.question_id)
    )

    def answer(rows: Sequence[Row[Any]]) -> Observation:
        first, chosen = rows[0], [current[row.class_id] for row in rows if row.class_id]
        predicted = choice_in(first.class_ids).class_ids if first.confidence and first.weight != APPEAL else ()
        if not predicted:
            return Observation(first.question_id, chosen)
        return Observation(first.question_id, chosen, current.get(predicted[0]), first.confidence)

    for (number, officer, import_id), own in groupby(connection.execute(query).all(), lambda row: row[:3]):
        answers = [answer(list(rows)) for id, rows in groupby(own, lambda row: row.question_id) if id]
        yield _Label(number, LabelSource(import_id=import_id) if import_id else LabelSource(officer), answers)


def _current_classes(connection: Connection) -> dict[int, int]:
    """For each class's id, that of the class which it belongs to after merges."""
    return {id: current for each in Form(connection).questions for id, current in each.classes.current.items()}


def _learned_by(
    connection: Connection, version: LatestVersion, labels: Sequence[_Label], current: Mapping[int, int]
) -> Counter[int]:
    """For each class that occurs in `labels`, how many labels the version had learned, counted up to LEARNED."""
    members = defaultdict(list)
    for id, merged_into in current.items():
        members[merged_into].append(id)
    earlier = select(choices.c.event).where(STANDS, choices.c.event <= version.last_event)
    earlier = earlier.where(cases.c.id == events.c.case_id, _IS_TRAINED).limit(LEARNED)
    occurring = {id for label in labels for each in label.answers for id in (each.predicted, *each.chosen) if id}
    of_class = earlier.where(choices.c.class_id.in_(bindparam("ids", expanding=True)))
    count = select(func.count()).select_from(of_class.subquery())
    return Counter({id: connection.execute(count, {"ids": members[id]}).scalar_one() for id in occurring})


def _import_across(connection: Connection, event: int) -> int | None:
    """The import that has labels up to that event and after it. An import's events follow each other."""
    nearest = select(events.c.import_id).limit(1)
    up_to = connection.scalar(nearest.where(events.c.number <= event).order_by(events.c.number.desc()))
    after = connection.scalar(nearest.where(events.c.number > event).order_by(events.c.number))
    return up_to if up_to == after else None


def _evidence_in(row: Row[Any]) -> SourceEvidence:
    marks = {name: (row.evidence[name], getattr(row, f"{name}_version")) for name in ("baseline", "next_baseline")}
    return _EVIDENCE.validate_python(row.evidence | marks)


def _columns(evidence: SourceEvidence, seen_at: str) -> dict[str, object]:
    """The marks' versions have columns, which pruning reads."""
    baseline, next_baseline = evidence.baseline, evidence.next_baseline
    marks = {"baseline": baseline.event, "next_baseline": next_baseline.event}
    return {
        "baseline_version": baseline.version,
        "next_baseline_version": next_baseline.version,
        "evidence": asdict(evidence) | marks | {"seen_at": seen_at},
    }


def _store(
    connection: Connection,
    stored: dict[LabelSource, Row[Any]],
    evidence: dict[LabelSource, SourceEvidence],
    unfinished: int | None,
) -> None:
    """Of the imports, only the one that is still being learned needs its row."""
    for source, own in evidence.items():
        row = stored.get(source)
        seen_at = row.evidence["seen_at"] if row and row.evidence["last_event"] == own.last_event else now().isoformat()
        is_idle = datetime.fromisoformat(seen_at) < now() - IDLE
        is_needed = source.import_id == unfinished if source.import_id else not is_idle
        if row:
            change = sources.update().values(_columns(own, seen_at)) if is_needed else sources.delete()
            connection.execute(change.where(sources.c.id == row.id))
        elif is_needed:
            connection.execute(sources.insert().values(_columns(own, seen_at) | source._asdict()))


def _start_over(others: Iterable[SourceEvidence], spoiled_from: Mark) -> None:
    """Clear the other sources' tallies, which were gathered with a model that had learned the accused one's labels.

    Their marks stay, as another of them may be bad too. But a version that knows those labels is not a good one.
    """
    for each in others:
        each.tallies.clear()
        each.baseline, each.next_baseline = (
            mark if mark.event <= spoiled_from.event else mark._replace(version=spoiled_from.version)
            for mark in (each.baseline, each.next_baseline)
        )


def _raise_alert(connection: Connection, source: LabelSource, evidence: SourceEvidence, question_id: int) -> None:
    """Replace the source's row with a new one, whose id is the alert's."""
    tally, (first_event, baseline_version) = evidence.tallies[question_id], evidence.baseline
    if source.import_id:
        since = select(imports.c.created_at).where(imports.c.id == source.import_id)
    else:
        own = source.has_given() & (events.c.kind == "label")
        since = select(func.min(events.c.created_at)).where(own, events.c.number >= first_event)
    finding = Finding(
        question_id=question_id,
        labels=tally.labels,
        contradictions=tally.contradictions,
        expected=tally.expected,
        first_event=first_event,
        since=connection.execute(since).scalar_one(),
        counted=(tally.first_event, evidence.last_event),
    )
    connection.execute(sources.delete().filter_by(**source._asdict()))
    raised = {"baseline_version": baseline_version, "evidence": finding.model_dump(mode="json"), "raised_at": now()}
    connection.execute(sources.insert().values(raised | source._asdict()))
    if alert := read_source_alert(connection):  # There is none if most of those labels were withdrawn meanwhile.
        audit.record(connection, audit.TRAINER, translatable("raised a source alert"), alert.id)
        data = alert.model_dump(mode="json", exclude={"officer", "since", "raised_at"})
        enqueue(connection, all_addresses(connection), [Notification("source_alert.raised", alert.raised_at, data)])
