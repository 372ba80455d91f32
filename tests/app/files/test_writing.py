import csv
import io
from contextlib import suppress
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import Invalid, ServiceError
from app.files.options import ReadOptions
from app.files.preview import preview
from app.files.reading import read_labels, read_reports
from app.files.writing import FIELDS, write_labels
from app.labels.history import Case
from app.spreadsheet import csv_bytes
from app.text import clean
from app.wording.audiences import API

SUFFIXES = [".jsonl", ".csv", ".xlsx"]
AWKWARD = [*"\"',;\t\r\n =+-@#\x01\x1b\x85\u2028\ufeff\uffff<&", "_x000D_", "_x005F", "\r\n", "#N/A", "text", "007"]

texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=8).map("".join).map(clean).filter(str.strip)
moments = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


def case(id, text, label, **given):
    blank = dict.fromkeys(Case.model_fields) | {"event": 1, "status": "labelled", "legal_hold": False}
    return Case.model_construct(**blank | {"id": id, "text": text, "label": label} | given)


rows = st.builds(
    case,
    id=texts,
    text=texts,
    label=texts,
    occurred_at=st.none() | moments,
    decided_at=moments,
    legal_hold=st.booleans(),
    period=st.none() | texts,
    split=st.sampled_from([None, "train", "test"]),
    officer=st.none() | texts,
    suggested=st.none() | texts,
)


def values(rows):
    return [[getattr(row, field) for field in FIELDS] for row in rows]


def round_trip(written, suffix):
    return values(read_labels(write_labels(written, suffix), "labels" + suffix, ReadOptions()).rows)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(written=st.lists(rows, min_size=1, max_size=5, unique_by=lambda row: row.id))
def test_import_gives_back_what_export_wrote(suffix, written):
    assert round_trip(written, suffix) == values(written)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_pair_of_awkward_pieces_comes_back(suffix):
    joined = [first + second + "a" + first + second for first in AWKWARD for second in AWKWARD]
    written = [case(str(number), text, "x") for number, text in enumerate(joined)]
    assert round_trip(written, suffix) == values(written)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "#N/A"])
def test_a_workbook_holds_no_formula(text):
    sheet = openpyxl.load_workbook(io.BytesIO(write_labels([case(text, text, text)], ".xlsx"))).active
    assert [(cell.data_type, cell.value) for cell in sheet[2][:3]] == [("s", text)] * 3


def test_csv_guards_text_and_leaves_numbers():
    data = csv_bytes(["=name"], [["=1", "+1", "-1", "@a", " =1", "\ta", "'=1", "'tis", -0.5, None]])
    assert list(csv.reader(io.StringIO(data.decode("utf-8-sig")))) == [
        ["'=name"],
        ["'=1", "'+1", "'-1", "'@a", "' =1", "'\ta", "''=1", "'tis", "-0.5", ""],
    ]


def test_what_cannot_be_written_is_refused():
    with pytest.raises(ServiceError, match=r"'\.pdf'.*\.jsonl, \.csv or \.xlsx"):
        write_labels([], ".pdf")
    with pytest.raises(Invalid, match="'long' is too long"):
        write_labels([case("long", "\x01" * 5000, "x")], ".xlsx")


def read_or_refuse(data, name, options):
    with suppress(Invalid):
        for row in read_labels(data, name, options).rows:
            assert row.id and row.text.strip() and row.label.strip()
            assert clean(row.text) == row.text
    with suppress(Invalid):
        assert all(row.text.strip() for row in read_reports(data, name, options).rows)
    with suppress(Invalid):
        shown = preview(data, name, options, API)
        assert all(len(row) == len(shown.columns) for row in shown.rows)


PIECES = [
    "text",
    "label",
    "date",
    "text,label,date\n",
    '{"text":',
    '"data":{},"annotations":[',
    "1/2/25",
    "__label__a ",
    '"cats":{"a":',
    '"answer":"reject","label":',
    *'{}[]":,;\t\r\n 1',
]
column = st.sampled_from([None, "1", "2", "text", "none"])
options = st.builds(ReadOptions, text_column=column, label_column=column, header=st.none() | st.booleans())


@settings(max_examples=300)
@given(
    data=st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda parts: "".join(parts).encode()),
    suffix=st.sampled_from([*SUFFIXES, ".txt", ".json"]),
    options=options,
)
def test_any_bytes_give_rows_or_a_refusal(data, suffix, options):
    read_or_refuse(data, "labels" + suffix, options)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(at=st.floats(0, 1), patch=st.binary(min_size=1, max_size=4))
def test_a_damaged_export_gives_rows_or_a_refusal(suffix, at, patch):
    data = write_labels([case("1", "a text", "x"), case("2", "another", "y")], suffix)
    start = int(at * len(data))
    read_or_refuse(data[:start] + patch + data[start + len(patch) :], "labels" + suffix, ReadOptions())
