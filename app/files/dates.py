"""Dates as people and spreadsheets write them. A time without a zone is UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from app.errors import Invalid
from app.files.options import DateOrder
from app.files.table import shown

_MONTHS = (
    "january januar jänner jan",
    "february februar feb",
    "march märz mär mrz mar",
    "april apr",
    "may mai",
    "june juni jun",
    "july juli jul",
    "august aug",
    "september sept sep",
    "october oktober oct okt",
    "november nov",
    "december dezember dec dez",
)
_MONTH = {name: str(month) for month, names in enumerate(_MONTHS, 1) for name in names.split()}

_CLOCK = (
    r"(?:(?:,? |t)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)?(?:uhr)? ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NUMERIC = re.compile(r"(?P<day>\d\d?)(?P<mark>[./-]) ?(?P<month>\d\d?)(?P=mark) ?" + _YEAR + _CLOCK)
_PLAIN = (
    re.compile(r"(?P<year>\d{4})[./-](?P<month>\d\d?)[./-](?P<day>\d\d?)" + _CLOCK),
    re.compile(r"(?P<day>\d\d?)(?:\. ?|[ -])(?P<month>[a-zä]+)\.?[ -]" + _YEAR + _CLOCK),
    re.compile(r"(?P<month>[a-zä]+)\.? (?P<day>\d\d?),? (?P<year>\d{4})" + _CLOCK),
)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d|(19|20)\d{6})(t[\d:.]+(z|[+-][\d:]+)?)?")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")  # Days, as spreadsheets count them: 1954 to 2119.
_UNIX = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")  # Seconds or milliseconds: 2001 to 2033.


def evident_order(values: Iterable[str]) -> DateOrder | None:
    """The order that a column shows by a day above 12, unless it shows both."""
    matches = [match for value in set(values) if (match := _NUMERIC.fullmatch(_tidy(value))) and match["mark"] != "."]
    day_first = any(int(match["day"]) > 12 for match in matches)
    month_first = any(int(match["month"]) > 12 for match in matches)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def parse_date(value: str, order: DateOrder | None) -> datetime:
    """`order` is for dates with slashes or hyphens; one with dots always starts with the day."""
    try:
        moment = _parse(_tidy(value), order)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(
            f"{shown(value)} is not a date. Write it like 2025-12-31 or 31.12.2025, "
            "or choose another column, or none, with --time-column."
        ) from None


def _tidy(value: str) -> str:
    return " ".join(value.lower().split())


def _parse(value: str, order: DateOrder | None) -> datetime:
    if _ISO.fullmatch(value):
        return datetime.fromisoformat(value.upper())
    if match := _NUMERIC.fullmatch(value):
        return _assemble(match, *_day_and_month(match, order))
    if _SERIAL.fullmatch(value):
        seconds = round(float(value.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
    if match := _UNIX.fullmatch(value):
        return datetime.fromtimestamp(float(f"{match[1]}.{(match[2] or '0').lstrip('.')}"), UTC)
    for pattern in _PLAIN:
        if match := pattern.fullmatch(value):
            return _assemble(match, match["day"], _MONTH.get(match["month"], match["month"]))
    raise ValueError(value)


def _day_and_month(match: re.Match[str], order: DateOrder | None) -> tuple[str, str]:
    first, second = match["day"], match["month"]
    if match["mark"] == "." or int(first) == int(second):
        return first, second
    if order is None:
        raise Invalid(
            f"the dates do not show whether {shown(match[0])} starts with the day or the month. "
            "Use --date-order dmy or --date-order mdy."
        )
    day, month = (first, second) if order == "dmy" else (second, first)
    if int(month) > 12 >= int(day):
        raise Invalid(f"{shown(match[0])} is not a date in the order {order}. Mend it, or change --date-order.")
    return day, month


def _assemble(match: re.Match[str], day: str, month: str) -> datetime:
    year, hour = int(match["year"]), int(match["hour"] or 0)
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    clock = f"{hour:02}:{match['minute'] or '00'}{match['second'] or ''}{match['offset'] or ''}"
    return datetime.fromisoformat(f"{year:04}-{int(month):02}-{int(day):02}T{clock}")
