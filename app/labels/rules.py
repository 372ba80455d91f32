"""A label's period and side, and the limits on what it says."""

from datetime import UTC, datetime

from app.errors import Invalid
from app.settings import LabelRules, PeriodUnit
from app.text import digest

ALWAYS_TRAINED = 100  # A new service needs its first labels more than it needs a score.


def period_of(moment: datetime, unit: PeriodUnit) -> str:
    moment = moment.astimezone(UTC)
    year, week = f"{moment.year:04}", moment.isocalendar()
    return {
        "day": f"{year}-{moment.month:02}-{moment.day:02}",
        "week": f"{week.year:04}-W{week.week:02}",
        "month": f"{year}-{moment.month:02}",
        "quarter": f"{year}-Q{(moment.month + 2) // 3}",
        "year": year,
    }[unit]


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
        raise Invalid(f"{field} has a line break, so no address could name it. Leave that out.")


def _check(field: str, value: str, limit: int, setting: str) -> None:
    if len(value) > limit:
        raise Invalid(
            f"{field} has {len(value):,} characters. Shorten it to {limit:,}, or raise the setting {setting}."
        )
    if not value.strip():
        raise Invalid(f"{field} is blank. Give it some characters.")
