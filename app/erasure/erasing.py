"""Erasure. The rows go at once; the trainer then rebuilds the model without them and scrubs the files."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import automatic_decisions, cases, erasures, events, opinions, reports
from app.erasure.copies import Copies, Targets
from app.erasure.holds import CASE_IS_HELD, REPORT_IS_HELD, on_hold
from app.errors import Conflict
from app.labels import log
from app.labels.history import find_case
from app.labels.particulars import NO_PARTICULARS
from app.labels.rebuilds import Reason, erasures_pending, request_rebuild
from app.labels.reports import unknown_report
from app.labels.tallies import tallying
from app.labels.texts import delete_unused_texts
from app.versions.erased import delete_prequential
from app.webhooks.outbox import forget_reports
from app.wording.message import translatable

_BLANK = NO_PARTICULARS | dict.fromkeys(["text_id", "occurred_at", "blind", "suggestions", "model_version", "weight"])
_BLANK_CASE = _BLANK | dict.fromkeys(["split", "period", "claimed_by", "claimed_until"])
_BLANK_REPORT = _BLANK | dict.fromkeys(["suggested", "sent_by", "arrived_at", "decided_at"])


class Erased(BaseModel):
    erased: list[str] = Field(description="The cases erased by this request.")
    same_text: list[str] = Field(description="Other cases that still hold the text.")
    same_text_reports: list[str] = Field(description="Undecided reports that still hold the text.")
    ends_rollback: bool = Field(False, description="Always false: a rolled-back version is relearned without the case.")
    erasures_pending: int


class Erasure:
    """The erasure of cases and undecided reports by their ids, within one writing transaction."""

    def __init__(self, connection: Connection, targets: Targets) -> None:
        self._connection = connection
        found_cases = self._unerased(cases, targets.cases, CASE_IS_HELD)
        found_reports = self._unerased(reports, targets.reports, REPORT_IS_HELD)
        self.cases = [row for row in found_cases if not row.held]
        self.reports = [row for row in found_reports if not row.held and row.case_id is None]
        self.held: list[str] = [row.public_id for row in found_cases + found_reports if row.held]
        self.decided: list[Row[Any]] = [row for row in found_reports if not row.held and row.case_id is not None]

    def carry_out(self, caller: Caller) -> None:
        """Erase all but what is `held`, and the reports that were `decided`, which go only with their cases."""
        erase_cases(self._connection, [row.id for row in self.cases])
        erased_reports = erase_reports(self._connection, [row.id for row in self.reports])
        entries = [(caller.name, translatable("erased"), row.public_id) for row in self.cases]
        entries += [(caller.name, translatable("erased report"), public_id) for public_id in erased_reports]
        audit.record_many(self._connection, entries)

    def _unerased(self, table: Table, ids: Sequence[str], held: ColumnElement[bool]) -> list[Row[Any]]:
        query = select(table, held.label("held")).order_by(table.c.id)
        return [
            row
            for batch in batches(list(dict.fromkeys(ids)))
            for row in self._connection.execute(query.where(table.c.public_id.in_(batch)))
            if row.text_id
        ]


def erase_case(database: Database, caller: Caller, public_id: str, *, same_text: bool = False) -> Erased:
    """With `same_text`, also every other case and undecided report that holds a copy of its text, or none of them."""
    with database.reading() as connection:
        copies = Copies(connection, find_case(connection, public_id).text_id)
    with database.writing() as connection:
        if same_text and find_case(connection, public_id).status == "erased":
            raise Conflict(
                "text_already_erased",
                "The case {id!r} is already erased, and with it its text. Erase the others by their ids.",
                id=public_id,
            )
        erasure = Erasure(connection, copies.holders(connection) if same_text else Targets(cases=[public_id]))
        if erasure.held:
            raise on_hold(erasure.held[0])
        erasure.carry_out(caller)
        remaining = copies.holders(connection)
        return Erased(
            erased=[row.public_id for row in erasure.cases],
            same_text=remaining.cases,
            same_text_reports=remaining.reports,
            erasures_pending=erasures_pending(connection),
        )


def erase_report(connection: Connection, caller: Caller, public_id: str) -> None:
    if connection.scalar(select(reports.c.id).where(reports.c.public_id == public_id)) is None:
        raise unknown_report(public_id)
    erasure = Erasure(connection, Targets(reports=[public_id]))
    if erasure.held:
        raise on_hold(public_id)
    if erasure.decided:
        raise Conflict(
            "report_has_a_case",
            "This report was decided. Erase its case {id!r}.",
            hint="Use DELETE /labels/{{id}}.",
            id=connection.scalar(select(cases.c.public_id).where(cases.c.id == erasure.decided[0].case_id)),
        )
    erasure.carry_out(caller)


def erase_cases(connection: Connection, case_ids: Sequence[int]) -> None:
    pending: list[dict[str, Any]] = []
    for batch in batches(case_ids):
        rows = connection.execute(select(*cases.c["public_id", "text_id"]).where(cases.c.id.in_(batch)))
        text_ids = {row.public_id: row.text_id for row in rows}
        # A report that a case system has labelled under the same id may not have been tied to its case yet.
        namesakes = connection.execute(select(reports).where(reports.c.public_id.in_(text_ids)))
        own = [row.id for row in namesakes if row.text_id == text_ids[row.public_id]]
        _blank_reports(
            connection, [*own, *connection.scalars(select(reports.c.id).where(reports.c.case_id.in_(batch)))]
        )
        firsts = select(events.c.case_id, func.min(events.c.number).label("first_event")).group_by(events.c.case_id)
        pending += map(dict, connection.execute(firsts.where(events.c.case_id.in_(batch))).mappings())
        with tallying(connection, cases.c.id.in_(batch)):
            connection.execute(events.delete().where(events.c.case_id.in_(batch)))  # With their choices and notes.
        delete_prequential(connection, batch)
        log.append(connection, [log.Event("withdrawal", case_id) for case_id in batch])  # For those who follow the log.
        connection.execute(opinions.delete().where(opinions.c.case_id.in_(batch)))
        connection.execute(cases.update().where(cases.c.id.in_(batch)).values(status="erased", **_BLANK_CASE))
        delete_unused_texts(connection, list(set(text_ids.values())))
    if pending:
        connection.execute(erasures.insert().values(rebuild=request_rebuild(connection, Reason.ERASURE)), pending)


def erase_reports(connection: Connection, numbers: Sequence[int]) -> list[str]:
    """Erase reports that no person has decided, so the model never learned them.

    Returns the ids of those that still had their text.
    """
    erased = _blank_reports(connection, numbers)
    if erased:
        connection.execute(erasures.insert(), [{"case_id": None}] * len(erased))
    return erased


def _blank_reports(connection: Connection, numbers: Sequence[int]) -> list[str]:
    blanked = []
    for batch in batches(numbers):
        chosen = reports.c.id.in_(batch)
        rows = [row for row in connection.execute(select(reports).where(chosen).order_by(reports.c.id)) if row.text_id]
        connection.execute(reports.update().where(chosen).values(_BLANK_REPORT))
        connection.execute(automatic_decisions.delete().where(automatic_decisions.c.report_id.in_(batch)))
        forget_reports(connection, batch)
        delete_unused_texts(connection, list({row.text_id for row in rows}))
        blanked += [row.public_id for row in rows]
    return blanked
