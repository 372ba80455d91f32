"""Dates as people and spreadsheets write them. A time without a zone is UTC.

dateutil reads them, but it would guess: the order of day and month is settled here, and no part may be missing.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil.parser import parse, parserinfo

from app.errors import Invalid
from app.files.options import DateOrder
from app.wording.message import Option

EARLIEST_YEAR = 1950  # An earlier one is a slip of the hand, such as 0225.
EARLIEST_EXPORTED_YEAR = 2  # An export gives back whatever was stored.

_ISO = re.compile(r"(\d{4}-\d\d-\d\d|(19|20)\d{6})(T[\d:.]+(Z|[+-][\d:]+)?)?")
_PLAIN = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?:,? (\d\d?):(\d\d)(?::(\d\d))?)?")  # Common, and dateutil is slow.
_SHIFTED_ZONE = re.compile(r":\d\d ?[A-Z]{3,}[+-]")  # MEZ+1 may mean an hour ahead of UTC, or of MEZ.
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")  # Days, as spreadsheets count them: 1954 to 2119.
_UNIX = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")  # Seconds or milliseconds: 2001 to 2033.
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[./-](\d\d?)[./-](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(
    r"(?<![\d.:/-])(?P<first>\d\d?)(?P<mark>[./-]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)(?!\d)"
)
_RESPELLINGS = [
    (re.compile(r"(?<=[ ,])(\d\d?)\.(\d\d)(?= ?UHR| ?H\b|$)"), r"\1:\2"),
    (re.compile(r"(?<=[ ,])(\d\d?) ?UHR"), r"\1:00"),
    (re.compile(r" ?UHR|(?<=:\d\d) ?H\b"), " "),
    (re.compile(r"(?<=[\d ])([AP]M)"), r"\1 "),
    (re.compile(r"(?<![A-Z])(GMT|UTC|Z)(?=[+-])"), ""),  # dateutil would read GMT+1 as an hour behind, like POSIX.
    (re.compile(r"(?<![\d:])((?:1[3-9]|2\d):[\d:.,]+) ?PM"), r"\1 "),
    (re.compile(r"(?<=[+-]\d{4}) \(.*\)$"), ""),  # JavaScript adds the zone's name.
    (re.compile(r"(?<=[A-Z])\.|\.(?=[A-Z])"), " "),
]
_GERMAN_MONTHS = {  # Those that English spells otherwise.
    **{"januar": 1, "jänner": 1, "februar": 2, "märz": 3, "mär": 3, "mrz": 3, "mai": 5, "juni": 6, "juli": 7},
    **{"oktober": 10, "okt": 10, "dezember": 12, "dez": 12},
}
_GERMAN_DAYS = "montag", "dienstag", "mittwoch", "donnerstag", "freitag", "samstag", "sonnabend", "sonntag"
_GERMAN_SKIPPED = {*_GERMAN_DAYS, *(day[:2] for day in _GERMAN_DAYS), "den", "um"}
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_FILLERS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 20, tzinfo=UTC)


class _EnglishAndGerman(parserinfo):
    def jump(self, name: str) -> bool:
        return name.lower() in _GERMAN_SKIPPED or super().jump(name)

    def month(self, name: str) -> int | None:
        return _GERMAN_MONTHS.get(name.lower()) or super().month(name)

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own rule moves with today's date, and ids are made from dates."""
        return year if century_specified or year > 99 else year + (2000 if year < 69 else 1900)


_WORDS = _EnglishAndGerman()


def evident_order(values: Iterable[str]) -> DateOrder | None:
    """The order that a column shows by a day above 12, unless it shows both."""
    matches = (match for value in values if (match := _YEAR_LAST.search(_tidy(value))) and match["mark"] != ".")
    above_twelve = {part for match in matches for part in ("first", "second") if int(match[part]) > 12}
    return "dmy" if above_twelve == {"first"} else "mdy" if above_twelve == {"second"} else None


@lru_cache(maxsize=1024)
def parse_date(value: str, order: DateOrder | None, earliest_year: int = EARLIEST_YEAR) -> datetime:
    """`order` is for dates with slashes or hyphens; one with dots always starts with the day."""
    try:
        moment = _parse(_tidy(value), order)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise Invalid(
            "not_a_date",
            "{value!r} is not a date. Write it like 2025-12-31 or 31.12.2025, "
            "or choose another column, or none, with {option}.",
            value=value,
            option=Option("time_column"),
        ) from None
    if not earliest_year <= moment.year < 9999:
        raise Invalid("absurd_year", "The year of {value!r} cannot be right. Correct the date.", value=value)
    return moment


def _tidy(value: str) -> str:
    return " ".join(value.upper().split())


def _parse(value: str, order: DateOrder | None) -> datetime:
    if len(value) > 100:
        raise ValueError(value)
    if _ISO.fullmatch(value):
        return datetime.fromisoformat(value)
    if _SERIAL.fullmatch(value):
        seconds = round(float(value.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
    if match := _UNIX.fullmatch(value):
        return datetime.fromtimestamp(float(f"{match[1]}.{(match[2] or '0').lstrip('.')}"), UTC)
    value = _YEAR_LAST.sub(lambda match: _year_first(match, order), value)
    value, days = _YEAR_FIRST.subn(r"\1-\2-\3", value)
    if match := _PLAIN.fullmatch(value):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    if days + sum(_WORDS.month(word) is not None for word in re.findall(r"[^\W\d]+", value)) != 1:
        raise ValueError(value)
    for pattern, spelling in _RESPELLINGS:
        value = pattern.sub(spelling, value)
    if _SHIFTED_ZONE.search(value):
        raise ValueError(value)
    fillers = _FILLERS[:1] if days else _FILLERS  # Only a date with the month's name can lack a part.
    moment, *others = {parse(value, _WORDS, default=filler, tzinfos=_offset) for filler in fillers}
    if others or not {f"{moment.year:04}", f"{moment.year % 100:02}"} & set(re.findall(r"\d+", value)):
        raise ValueError(value)  # The day or the year was missing, and dateutil filled it in.
    return moment


def _year_first(match: re.Match[str], order: DateOrder | None) -> str:
    day, month = int(match["first"]), int(match["second"])
    if match["mark"] != "." and day != month:
        if order is None:
            raise Invalid(
                "date_order_unclear",
                "The dates do not show whether {value!r} starts with the day or the month. Choose {dmy} or {mdy}.",
                value=match[0],
                dmy=Option("date_order", "dmy"),
                mdy=Option("date_order", "mdy"),
            )
        day, month = (day, month) if order == "dmy" else (month, day)
        if month > 12 >= day:
            raise Invalid(
                "date_order_wrong",
                "{value!r} is not a date with {order}. Mend it, or choose the other order.",
                value=match[0],
                order=Option("date_order", order),
            )
    return f"{_WORDS.convertyear(int(match['year']), len(match['year']) == 4):04}-{month:02}-{day:02}"


def _offset(zone: str | None, seconds: int | None) -> int:
    """Most names of zones mean different things in different countries, so only a few are taken."""
    if seconds is not None or zone is None:
        return seconds or 0
    if zone not in _ZONES:
        raise ValueError(zone)
    return _ZONES[zone] * 3600
