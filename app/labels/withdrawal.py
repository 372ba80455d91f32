"""Taking labels back. Unlike an erasure, a withdrawal keeps the text and the history."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Table, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, events, imports, now, opinions, reports
from app.errors import Invalid
from app.labels import log
from app.labels.answering import Revision, remaining, same_answers
from app.labels.choices import IS_DECISION, read_choices
from app.labels.conflicts import reconsider_reviews
from app.labels.form import Form
from app.labels.notes import move_notes
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.reports import close_labelled_reports, reopen_reports
from app.labels.revocation import revoke_encoders
from app.labels.schemas import MAX_NUMBER, Body, Text, Time
from app.labels.waves import copies_of, originals_of, update_copies
from app.wording.message import translatable

# What an earlier label comes back with.
_RESTORED = "officer", "suggested", "suggestions", "model_version", "blind", "import_id", "created_at", "copy_of"
_CAN_BE_WITHDRAWN = (IS_DECISION | events.c.taken_back.is_not(None)) & ~events.c.withdrawn


class Withdrawal(Body):
    """The labels that meet every condition given."""

    officer: Text | None = None
    since: Time | None = Field(None, description="Given to the service at or after this time.")
    until: Time | None = Field(None, description="Given to the service before this time.")
    import_id: int | None = Field(None, ge=1, le=MAX_NUMBER)
    dry_run: bool = Field(False, description="Only count them.")


class Withdrawn(BaseModel):
    labels: int
    opinions: int = Field(0, description="Those that meet the conditions. Only if there are any.")


class Traced(NamedTuple):
    """Narrows a withdrawal to what an alert has traced to its source. An imported label belongs to its import alone."""

    alert_id: int
    first_event: int


def withdraw_case(connection: Connection, caller: Caller, public_id: str) -> bool:
    """Take a case and its copies out of the buffer and the scores, with the next update. False if it has no label."""
    labelled = select(cases.c.id).where(cases.c.public_id == public_id, cases.c.status == "labelled")
    if (case_id := connection.scalar(labelled)) is None:
        return False
    copies = copies_of(connection, case_id)
    for batch in batches([case_id, *copies]):
        connection.execute(events.update().where(events.c.case_id.in_(batch)).values(withdrawn=True))
    log.append(connection, [log.Event("withdrawal", case_id, officer=caller.officer(None))])
    reopen_reports(connection, [case_id])
    update_copies(connection, [case_id])
    audit.record_many(connection, ((caller.name, translatable("withdrew"), id) for id in (public_id, *copies.values())))
    return True


def withdraw_labels(
    connection: Connection, caller: Caller, withdrawal: Withdrawal, traced: Traced | None = None
) -> Withdrawn:
    """Withdraw labels, and the opinions that meet the same conditions. The model is rebuilt.

    Each case is left with the answers that its other labels gave it. One that came from a report and has none returns
    to the inbox.
    """
    chosen = [*_conditions(events, withdrawal), _CAN_BE_WITHDRAWN]
    if traced:
        chosen += [events.c.number >= traced.first_event, events.c.import_id == withdrawal.import_id]
    found = connection.execute(select(events).where(*chosen).order_by(events.c.number)).all()
    judging = [*_conditions(opinions, withdrawal), ~opinions.c.withdrawn]
    if traced and withdrawal.import_id is None:
        since = min((event.created_at for event in found), default=now())
        judging += [opinions.c.created_at >= since, opinions.c.import_id.is_(None)]
    judged = connection.scalars(select(opinions.c.case_id).where(*judging)).all()
    counts = Withdrawn(labels=len(found), **{"opinions": len(judged)} if judged else {})
    if withdrawal.dry_run or not (found or judged):
        return counts
    connection.execute(events.update().where(*chosen).values(withdrawn=True))
    connection.execute(opinions.update().where(*judging).values(withdrawn=True))
    if withdrawal.model_dump(exclude_defaults=True).keys() == {"import_id"}:
        connection.execute(imports.update().where(imports.c.id == withdrawal.import_id).values(withdrawn=True))
    form, case_ids = Form(connection), list(reversed(dict.fromkeys(event.case_id for event in reversed(found))))
    for batch in batches(case_ids):
        _replace_labels(connection, caller, form, batch)
    revoke_encoders(connection, case_ids)
    copies = update_copies(connection, originals_of(connection, case_ids).union(case_ids))
    reconsider_reviews(connection, form, {*case_ids, *copies, *judged})
    # Auditors read the log, and must not learn whom an alert has named.
    conditions = (
        f'{{"source_alert":{traced.alert_id}}}' if traced else withdrawal.model_dump_json(exclude_defaults=True)
    )
    audit.record(connection, caller.name, translatable("withdrew"), f"{len(found)} labels: {conditions}")
    if found:
        request_rebuild(connection, Reason.WITHDRAWAL)
    return counts


def _conditions(table: Table, withdrawal: Withdrawal) -> list[ColumnElement[bool]]:
    """For `events` or `opinions`."""
    conditions = []
    if withdrawal.officer is not None:
        conditions.append(table.c.officer == withdrawal.officer)
    if withdrawal.since is not None:
        conditions.append(table.c.created_at >= withdrawal.since)
    if withdrawal.until is not None:
        conditions.append(table.c.created_at < withdrawal.until)
    if withdrawal.import_id is not None:
        conditions.append(table.c.import_id == withdrawal.import_id)
    if not conditions:
        raise Invalid(
            "nothing_selected",
            "Say which labels to withdraw: by officer, import or time span.",
            hint="The fields are officer, since, until and import_id.",
        )
    return conditions


def _replace_labels(connection: Connection, caller: Caller, form: Form, case_ids: Sequence[int]) -> None:
    """Append an event for each of the cases whose latest one no longer says what its answers are."""
    histories: defaultdict[int, list[Row[Any]]] = defaultdict(list)
    rows = select(events, _CAN_BE_WITHDRAWN.label("stands")).where(events.c.case_id.in_(case_ids))
    for row in connection.execute(rows.order_by(events.c.number)):
        histories[row.case_id].append(row)
    stored = read_choices(connection, (row.number for history in histories.values() for row in history))
    replacements, restored_from = [], []
    for case_id in case_ids:
        history = {row.number: form.merged(stored[row.number]) for row in histories[case_id]}
        latest, standing = histories[case_id][-1], [row for row in histories[case_id] if row.stands]
        revisions = [Revision(history[row.number], row.taken_back or []) for row in standing]
        choices, lost = remaining(form, revisions, list(history.values()))
        if not (lost or (choices and latest.withdrawn)) and same_answers(choices, history[latest.number]):
            continue
        if choices:
            restored = {name: getattr(standing[-1], name) for name in _RESTORED}
            taken_back = revisions[-1].taken_back + lost
            kind: log.Kind = "copy" if restored["copy_of"] else "correction"
            replacements.append(log.Event(kind, case_id, choices, taken_back=taken_back or None, **restored))
            restored_from.append(standing[-1].number)
        else:
            replacements.append(log.Event("withdrawal", case_id, officer=caller.officer(None), taken_back=lost or None))
    # The new event takes the earlier label's place, so that a later withdrawal of either cannot bring the other back.
    connection.execute(events.update().where(events.c.number.in_(restored_from)).values(withdrawn=True))
    log.append(connection, replacements)
    move_notes(connection, restored_from)
    reopen_reports(connection, log.emptied_cases(replacements))
    close_labelled_reports(connection, reports.c.case_id.in_(case_ids))
