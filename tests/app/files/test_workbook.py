import io
import zipfile
from datetime import date, datetime

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.preview import preview
from app.files.reading import read_labels
from app.wording.audiences import API
from tests.app.files.loading import workbook

HEADER = ["Text", "Label"]


def read(data, **options):
    return read_labels(data, "labels.xlsx", ReadOptions(**options)).rows


def test_typed_cells_read_like_the_same_table_in_csv():
    table = [["007", True, date(2025, 12, 31)], [12, 0, datetime.fromisoformat("2025-03-04T10:30")], [1.5, 1, 46022]]
    rows = read(workbook(a=[["Reports"], [], *([None, *row] for row in [[*HEADER, "Datum"], *table])]))
    same = read(b"text;label;date\n007;TRUE;31.12.2025\n12;0;4.3.2025 10:30\n1.5;1;2025-12-31")
    assert [(row.id, row.text, row.label) for row in rows] == [(row.id, row.text, row.label) for row in same]
    assert [API.place(row.place) for row in rows] == ["row 4", "row 5", "row 6"]


def test_a_cover_sheet_and_a_hidden_one_are_passed_over():
    data = workbook(hidden=["old"], cover=[["Read me"]], old=[HEADER, ["a", "x"]], new=[HEADER, ["b", "x"]], empty=[])
    assert [row.text for row in read(data)] == ["b"]


def test_two_tables_need_a_choice():
    data = workbook(Spring=[HEADER, ["a", ""]], Autumn=[HEADER, ["b", "x"]])
    with pytest.raises(Invalid, match=r"'Spring', 'Autumn'.*--sheet\.$"):
        read(data)
    with pytest.raises(Invalid, match="no sheet 'Winter'"):
        read(data, sheet="Winter")
    assert read(data, sheet="autumn")[0].text == read(data, sheet="2")[0].text == "b"
    shown = preview(data, "a.xlsx", ReadOptions(), API)
    assert (shown.sheets, shown.sheet, shown.rows) == (["Spring", "Autumn"], "Spring", [["a", ""]])


def test_an_error_value_is_not_a_label():
    with pytest.raises(Invalid, match=r"row 2: The label is empty.*shows an error"):
        read(workbook(a=[HEADER, ["a", "#N/A"]]))


def test_long_strings_read_like_short_ones():
    short = " a <b> & _x000D_ ü\n"
    table = [HEADER, [short, "x"], [short * 100, "x"], [" " * 500 + "b", "x"], [short * 100, "y"]]
    first, *long = (row.text for row in read(workbook(a=table)))
    assert long == [first * 100, " " * 500 + "b", first * 100]


@pytest.mark.parametrize("long", ["ab" * 300, CellRichText([TextBlock(InlineFont(b=True), "a"), "b"] * 300)])
def test_a_repeated_long_string_is_held_once(long):
    first, second = read(workbook(a=[HEADER, [long, "x"], [long, "y"]]))
    assert first.text == "ab" * 300
    assert first.text is second.text


def test_a_stray_cell_in_the_far_corner_is_refused():
    with pytest.raises(Invalid, match="1,048,576 rows and 16,384 columns"):
        read(workbook(a=[HEADER, ["a", "x"]], cells={"XFD1048576": "."}))


def test_the_unpacked_size_is_limited(monkeypatch):
    data = workbook(a=[HEADER, *[["a" * 1000, "x"]] * 100])
    monkeypatch.setattr("app.files.table.MAX_BYTES", 2 * len(data))
    with pytest.raises(Invalid, match="unpacked"):
        read(data)


def test_other_archives_and_cut_files_are_named():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    with pytest.raises(Invalid, match=r"\.ods.*Save the table as \.xlsx"):
        read(out.getvalue())
    with pytest.raises(Invalid, match="damaged"):
        read(workbook(a=[HEADER])[:-100])
