"""Turning the log's events into messages about reports.

Each address has a cursor into the log, which moves in the transaction that queues the messages. So labelling does
nothing for webhooks, and no crash skips or doubles an outcome.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from app.database.connection import Database
from app.database.tables import automatic_decisions, events, reports, webhooks
from app.labels import log
from app.labels.answering import same_answers
from app.labels.choices import read_choices
from app.labels.form import Form
from app.webhooks.outbox import Notification, enqueue, outcome

# One step holds the log's lock, so it is kept short.
STEP_EVENTS = 20_000
STEP_OUTCOMES = 200
LONGEST_LAG = 1000  # Over events without a report, a cursor moves only after so many. That saves commits.


def follow_log(database: Database, cursor: int) -> bool:
    """Queue the next outcomes after the lowest of the cursors. Returns True if more may follow."""
    with database.reading() as connection:
        head = log.head(connection)
        through = min(head, cursor + STEP_EVENTS)
        numbers = connection.scalars(_about_reports(cursor, through).limit(STEP_OUTCOMES)).all()
    if not numbers and through - cursor < LONGEST_LAG:
        return False
    through = numbers[-1] if len(numbers) == STEP_OUTCOMES else through
    with database.writing() as connection:  # Read again under the lock, since a report may have been erased by now.
        found = list(_outcomes(connection, numbers[0] - 1, numbers[-1])) if numbers else []
        behind = webhooks.c.last_event.between(cursor, through - 1)
        for webhook_id, own in connection.execute(select(webhooks.c.id, webhooks.c.last_event).where(behind)).all():
            enqueue(connection, [webhook_id], [notification for number, notification in found if number > own])
        connection.execute(webhooks.update().where(behind).values(last_event=through))
    return through < head


def _about_reports(after: int, through: int) -> Select[Any]:
    of_report = (reports.c.case_id == events.c.case_id) & reports.c.text_id.is_not(None)
    joined = select(events.c.number).join_from(events, reports, of_report)
    return joined.where(events.c.number.between(after + 1, through)).order_by(events.c.number)


def _outcomes(connection: Connection, after: int, through: int) -> Iterator[tuple[int, Notification]]:
    """Each with its event's number. An event that leaves the answers as they were has none."""
    rows, form = _read_events(connection, after, through), Form(connection)
    choices = read_choices(connection, {number for row in rows for number in (row.number, row.previous) if number})
    for row in rows:
        before, afterwards = form.merged(choices[row.previous]), form.merged(choices[row.number])
        if same_answers(before, afterwards):
            continue
        data = outcome(form, row.public_id, "decided" if afterwards else "queued", afterwards, row.number)
        type = "report.reopened" if not afterwards else "report.corrected" if before else "report.decided"
        if row.previous is None and row.automatic_class in form.first.classes.current:
            type, data["automatic_label"] = "report.corrected", form.first.classes.name(row.automatic_class)
        yield row.number, Notification(type, row.created_at, data, row.report)


def _read_events(connection: Connection, after: int, through: int) -> list[Row[Any]]:
    earlier = events.alias()
    previous = select(func.max(earlier.c.number)).where(
        earlier.c.case_id == events.c.case_id, earlier.c.number < events.c.number
    )
    automatic_class = select(automatic_decisions.c.class_id).where(
        automatic_decisions.c.report_id == reports.c.id, ~automatic_decisions.c.is_audit
    )
    query = _about_reports(after, through).add_columns(
        events.c.created_at,
        reports.c.id.label("report"),
        reports.c.public_id,
        previous.scalar_subquery().label("previous"),
        automatic_class.scalar_subquery().label("automatic_class"),
    )
    return list(connection.execute(query))
