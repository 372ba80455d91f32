"""Mending the dates of stored cases. Sending a label again never does that, since a duplicate changes nothing."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches, rows_in
from app.database.tables import cases
from app.labels.history import find_case
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.rules import calendar_periods, check_date, check_name, erased_id, period_for
from app.labels.tallies import tallying
from app.settings import LabelRules
from app.wording.message import translatable


class NewDate(NamedTuple):
    occurred_at: datetime
    period: str | None = None  # Without it, a calendar period follows the date, and a named one stays.


def change_dates(connection: Connection, dates: Mapping[str, NewDate], rules: LabelRules) -> int:
    """Give the cases with these ids other dates, and return how many changed. Erased ones are passed over."""
    changes, moved = [], False
    for case in rows_in(connection, select(cases).where(cases.c.status != "erased"), cases.c.public_id, dates):
        occurred_at, period = dates[case.public_id]
        stays = occurred_at == case.occurred_at or case.period not in calendar_periods(case.occurred_at).values()
        period = period_for(occurred_at, period or (case.period if stays else None), rules)
        if (occurred_at, period) != (case.occurred_at, case.period):
            changes.append({"case": case.id, "occurred_at": occurred_at, "period": period})
            moved |= period != case.period
    for batch in batches(changes):
        with tallying(connection, cases.c.id.in_([change["case"] for change in batch])):
            connection.execute(cases.update().where(cases.c.id == bindparam("case")), batch)
    if moved:  # The model, its buffer and its scores know each case under a period.
        request_rebuild(connection, Reason.DATES)
    return len(changes)


def change_date_of(connection: Connection, caller: Caller, public_id: str, date: NewDate, rules: LabelRules) -> None:
    check_date("occurred_at", date.occurred_at)
    check_name("period", date.period, rules)
    if find_case(connection, public_id).status == "erased":
        raise erased_id(public_id)
    if change_dates(connection, {public_id: date}, rules):
        audit.record(connection, caller.name, translatable("changed the date of"), public_id)
