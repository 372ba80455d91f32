"""A label's period and split, and the limits on what it says."""

from datetime import UTC, datetime, timedelta

from app.database.stored import Stored
from app.errors import Conflict, Invalid
from app.settings import LabelRules, PeriodUnit
from app.text import digest
from app.wording.message import Field, Option

ALWAYS_TRAINED = 100  # A new service needs its first labels more than it needs a score.
SERVERS_RULES = Stored("label_rules", LabelRules())  # The server records them, so that `import` follows them too.


def period_of(moment: datetime, unit: PeriodUnit) -> str:
    return calendar_periods(moment)[unit]


def calendar_periods(moment: datetime) -> dict[PeriodUnit, str]:
    moment = moment.astimezone(UTC)
    year, week = f"{moment.year:04}", moment.isocalendar()
    return {
        "day": f"{year}-{moment.month:02}-{moment.day:02}",
        "week": f"{week.year:04}-W{week.week:02}",
        "month": f"{year}-{moment.month:02}",
        "quarter": f"{year}-Q{(moment.month + 2) // 3}",
        "year": year,
    }


def period_for(occurred_at: datetime, named: str | None, rules: LabelRules) -> str:
    return named.strip() if named else period_of(occurred_at, rules.period)


def is_held_out(text: str, share: float) -> bool:
    return int(digest(text)[:8], 16) < share * 16**8


def check_text(field: str, text: str, rules: LabelRules) -> None:
    _check(field, text, rules.max_text_length, "max_text_length")


def check_name(field: str, name: str | None, rules: LabelRules) -> None:
    if name is not None:
        _check(field, name, rules.max_name_length, "max_name_length")


def check_id(field: str, id: str | None, rules: LabelRules) -> None:
    check_name(field, id, rules)
    if id and "\n" in id:
        raise Invalid(
            "line_break", "{field} has a line break, so no address could name it. Leave that out.", field=Field(field)
        )


def check_date(field: str, moment: datetime | None) -> None:
    if moment and moment > datetime.now(UTC) + timedelta(days=1):
        raise Invalid(
            "date_ahead",
            "{field} {date} is more than a day ahead. Correct the date.",
            field=Field(field),
            date=moment.date(),
        )


def check_length(field: str, value: str, limit: int, setting: str | None = None) -> None:
    if len(value) > limit:
        raise Invalid(
            "too_long",
            "{field} has {length} characters. Shorten it to {limit}.",
            hint="The setting {setting} raises that limit." if setting else "",
            setting=setting,
            field=Field(field),
            length=len(value),
            limit=limit,
        )


def _check(field: str, value: str, limit: int, setting: str) -> None:
    check_length(field, value, limit, setting)
    if not value.strip():
        raise Invalid("blank", "{field} is blank. Give it some characters.", field=Field(field))


def erased_id(public_id: str) -> Conflict:
    return Conflict("id_erased", "{field} {id!r} was erased and stays refused.", field=Field("id"), id=public_id)


def taken_id(public_id: str, *, from_file: bool) -> Conflict:
    if from_file:
        return Conflict(
            "file_id_taken",
            "{field} {id!r} already belongs to another text. Give this file's ids a prefix with {option}.",
            field=Field("id"),
            id=public_id,
            option=Option("source"),
        )
    return Conflict(
        "id_taken", "{field} {id!r} already belongs to another text. Use a new id.", field=Field("id"), id=public_id
    )
