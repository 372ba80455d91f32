from datetime import datetime

import pytest

from app.errors import Invalid
from app.files.dates import parse_date
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.wording.audiences import COMMAND


def days(*values, **options):
    content = "text;label;date\n" + "".join(f"a;x;{value}\n" for value in values)
    rows = read_labels(content.encode(), "a.csv", ReadOptions(**options)).rows
    return [row.occurred_at and row.occurred_at.date().isoformat() for row in rows]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2025-12-31", "2025-12-31T00:00"),
        ("20251231", "2025-12-31T00:00"),
        ("2025/1/5", "2025-01-05T00:00"),
        ("2025-12-31T23:30:00.123456Z", "2025-12-31T23:30:00.123456"),
        ("2026-01-01 00:30:00 +0100", "2025-12-31T23:30"),
        ("3.4.2025", "2025-04-03T00:00"),
        ("31.12.25, 9:05 Uhr", "2025-12-31T09:05"),
        ("04/04/2025 12:15 AM", "2025-04-04T00:15"),
        ("Mar 4, 2025 1:15:30 PM", "2025-03-04T13:15:30"),
        ("4. März 2025", "2025-03-04T00:00"),
        ("04-Oct-25", "2025-10-04T00:00"),
        ("Tue Mar 04 10:15:00 +0000 2025", "2025-03-04T10:15"),
        ("Tue, 4 Mar 2025 10:15:00 GMT", "2025-03-04T10:15"),
        ("Tue Mar 04 2025 10:15:00 GMT+0100 (Central European Standard Time)", "2025-03-04T09:15"),
        ("Mo, 03.02.2025", "2025-02-03T00:00"),
        ("03.02.2025 10.30 Uhr", "2025-02-03T10:30"),
        ("03.02.2025, 10.30 h", "2025-02-03T10:30"),
        ("Montag, den 3. Februar 2025 um 10 Uhr MEZ", "2025-02-03T09:00"),
        ("4.Okt. 2025 13:00 PM", "2025-10-04T13:00"),
        ("March 4th, 2025", "2025-03-04T00:00"),
        ("1.1.69", "1969-01-01T00:00"),
        ("46022,75", "2025-12-31T18:00"),
        ("1767139200", "2025-12-31T00:00"),
        ("1767139200500", "2025-12-31T00:00:00.5"),
    ],
)
def test_spellings(value, expected):
    assert parse_date(value, None).isoformat() == datetime.fromisoformat(expected + "Z").isoformat()


@pytest.mark.parametrize("value", ["2025", "12", "31.02.2025", "soon", "10:30", "0001-01-01T00:00+05:00", "10120304"])
def test_what_is_no_date(value):
    with pytest.raises(Invalid, match="is not a date"):
        parse_date(value, None)


@pytest.mark.parametrize(
    "value",
    ["March 2025", "4 March", "Mar 4 10:15", "Mon March 2025", "Monday", "03.2025", "3 4 2025", "030425", "4 Mar 5",
     "2025-13-04", "4 Mar 0025", "3.4.2025 10:00 IST", "1.2.2025 - 3.2.2025", "2025-03-04 10:15 MEZ+1"],
)  # fmt: skip
def test_no_part_is_filled_in_or_guessed(value):
    with pytest.raises(Invalid):
        parse_date(value, "dmy")


@pytest.mark.parametrize("value", ["03.02.0225", "0225-02-03", "3 Feb 1025", "1900-01-01T00:00Z"])
def test_an_absurd_year_is_refused(value):
    with pytest.raises(Invalid, match="cannot be right"):
        parse_date(value, None)


def test_one_day_above_twelve_settles_the_column():
    assert days("03/04/2025", "", "13/04/2025") == ["2025-04-03", None, "2025-04-13"]
    assert days("03/04/2025", "04/13/2025") == ["2025-03-04", "2025-04-13"]


@pytest.mark.parametrize("values", [["03/04/2025"], ["13/04/2025", "04/13/2025"], ["03/04/2025", "31.12.2025"]])
def test_an_open_order_is_never_guessed(values):
    with pytest.raises(Invalid, match=r"line 2: .*/04/2025.*--date-order"):
        days(*values)


def test_a_note_shows_a_date_that_is_far_from_the_others():
    notes = read_labels(b"text;label;date\na;x;2025-03-04\nb;x;20225", "a.csv", ReadOptions()).notes
    assert "The dates run from 1955-05-16 to 2025-03-04." in COMMAND.lines(notes)


def test_the_flag_settles_the_order():
    assert days("03/04/2025", date_order="dmy") == ["2025-04-03"]
    assert days("03/04/2025", date_order="mdy") == ["2025-03-04"]
    with pytest.raises(Invalid, match="not a date with --date-order mdy"):
        days("13/04/2025", date_order="mdy")
