"""The files of labelling tools and data libraries."""

import io
import json
import sys
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.readers import read_table
from app.files.reading import read_labels, read_reports
from app.wording.audiences import COMMAND
from tests.app.files.loading import packed, workbook


def lines(*objects):
    return "\n".join(map(json.dumps, objects)).encode()


def parquet(how=None, **columns):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), out, **how or {})
    return out.getvalue()


def read(data, **options):
    return read_labels(data, "export", ReadOptions(**options))


def pairs(data, **options):
    return [(row.text, row.label) for row in read(data, **options).rows]


PAIRS = [("roses, red", "garden"), ("the oven", "kitchen")]
DOCCANO = lines(*({"text": text, "label": [label], "Comments": []} for text, label in PAIRS))
FORMS = {
    "doccano": DOCCANO,
    "zip": packed({"export/all.jsonl": DOCCANO, "__MACOSX/export/._all.jsonl": "\0\5", "README.txt": "Hello"}),
    "zip of two": packed({"a.csv": "text;label\nroses, red;garden", "b.csv": "text,label\nthe oven,kitchen"}),
    "parquet": parquet(text=[text for text, _ in PAIRS], label=[label for _, label in PAIRS]),
    "parquet of bytes": parquet(text=[text.encode() for text, _ in PAIRS], label=[[label] for _, label in PAIRS]),
    "parquet of deltas": parquet(
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        text=[text for text, _ in PAIRS],
        label=[label for _, label in PAIRS],
    ),
    "pandas": json.dumps(
        {"text": {"0": "roses, red", "1": "the oven"}, "label": {"0": "garden", "1": "kitchen"}}
    ).encode(),
    "fastText with commas": b"__label__garden , roses, red\n__label__kitchen , the oven\n",
    "fastText": b"__label__garden roses, red\n\nthe oven __label__kitchen\n",
    "spaCy": lines(*({"text": text, "cats": {"garden": 0, "kitchen": 0.0, label: 1.0}} for text, label in PAIRS)),
    "Prodigy": lines(*({"text": text, "accept": [label], "answer": "accept"} for text, label in PAIRS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_gives_the_same_rows_to_labels_and_reports(form):
    assert pairs(FORMS[form]) == PAIRS
    assert [row.id for row in read(FORMS[form]).rows] == [row.id for row in read(DOCCANO).rows]
    assert [row.text for row in read_reports(FORMS[form], "export", ReadOptions()).rows] == ["roses, red", "the oven"]


def test_only_an_accepted_row_of_prodigy_has_its_label():
    data = lines(*({"text": answer, "label": "GARDEN", "answer": answer} for answer in ["accept", "reject", "ignore"]))
    with pytest.raises(Invalid, match=r"^line 2: .*--rejected-class[^\n]*$"):
        read(data)
    assert pairs(data, rejected_class="other") == [("accept", "GARDEN"), ("reject", "other")]
    assert "ignored them: 1" in COMMAND.lines(read(data, rejected_class="other").notes)
    assert pairs(data, skip_unlabelled=True) == [("accept", "GARDEN")]
    assert [label for _, label in pairs(data, label_column="answer")] == ["accept", "reject", "ignore"]


def test_a_mistyped_answer_makes_no_row_accepted_or_ignored():
    data = b"text,label,answer\na,x,Accept\nb,x,reject \n"
    assert pairs(data, rejected_class="other") == [("a", "x"), ("b", "other")]
    with pytest.raises(Invalid, match=r"^line 4: The answer is none of"):
        read(data + b"c,x,acept\n", skip_unlabelled=True)


def test_a_table_with_fasttexts_labels_is_a_table():
    with pytest.raises(Invalid, match="1 '__label__a', 2 'hello there'"):
        read(b"__label__a,hello there\n__label__b,bye now\n")


def test_a_proposed_label_beside_chosen_options_needs_a_choice():
    data = lines({"text": "a", "label": "old", "accept": ["new"], "answer": "accept"})
    with pytest.raises(Invalid, match="--label-column"):
        read(data)
    assert pairs(data, label_column="accept") == [("a", "new")]


def test_a_text_in_none_of_spacys_categories_is_rejected():
    data = lines({"text": "a", "cats": {"garden": True}}, {"text": "b", "cats": {"garden": 0}})
    assert pairs(data, rejected_class="other") == [("a", "garden"), ("b", "other")]


def test_unlabelled_rows_are_skipped_and_counted_only_when_asked():
    data = DOCCANO + b"\n" + lines({"text": "open", "label": []})
    with pytest.raises(Invalid, match=r"line 3: .*--skip-unlabelled"):
        read(data)
    assert pairs(data, skip_unlabelled=True) == PAIRS
    assert "have no label: 1" in COMMAND.lines(read(data, skip_unlabelled=True).notes)


@pytest.mark.parametrize("data", [b"__label__a __label__b both", lines({"text": "both", "cats": {"a": 1, "b": 1}})])
def test_several_labels_in_a_row_are_refused(data):
    with pytest.raises(Invalid, match=r'line 1: label is .\["a", "b"\]., but must be a single value'):
        read(data)


def test_labels_joined_by_doccano_get_a_note():
    assert "as one class: 'a#b'." in COMMAND.lines(read(b"text,label\none,a#b\ntwo,C#\nthree,#tag\n").notes)


def test_a_zips_faults_name_their_files():
    data = packed({"ann.csv": "id,text,label,officer\n1,a,x,\n2,b,,\n", "bob.csv": "id,text,label,officer\n1,a,y,\n"})
    with pytest.raises(Invalid, match=r"(?s)'ann.csv', line 3: .*'bob.csv', line 2: .*another label.*--sheet"):
        read(data)
    assert pairs(data, sheet="bob.csv") == [("a", "y")]
    with pytest.raises(Invalid, match=r"different columns: 'a.csv', 'b.csv'"):
        read(packed({"a.csv": "text,label\na,x", "b.csv": "label,text\nx,b"}))


def test_a_zip_does_not_join_a_test_set_or_a_copy():
    table = "text,label\na,x"
    splits = packed({"data/train.csv": table, "data/test.csv": table})
    with pytest.raises(Invalid, match=r"test set: 'data/test.csv'.*--split test"):
        read(splits)
    assert len(read_reports(splits, "a.zip", ReadOptions()).rows) == 2
    assert len(read(packed({"test/a.csv": table, "test/b.csv": table})).rows) == 2
    with pytest.raises(Invalid, match="several formats"):
        read(packed({"a.csv": table, "a.jsonl": lines({"text": "a", "label": "x"})}))


@pytest.mark.parametrize(("limit", "message"), [("MAX_CELLS", "Together"), ("MAX_BYTES", "unpacked")])
def test_the_limits_hold_for_a_whole_zip(monkeypatch, limit, message):
    book = workbook(a=[["text", "label"], ["a" * 30_000, "x"]], cells={"T3000": " "})
    monkeypatch.setattr(f"app.files.table.{limit}", 70_000)
    assert len(read(packed({"a.xlsx": book})).rows) == 1
    with pytest.raises(Invalid, match=message):
        read(packed({"a.xlsx": book, "b.xlsx": book}))


def test_parquets_repeated_string_is_held_once():
    first, second = read_table(parquet(text=["the same"] * 2), "a", ReadOptions(), labelled=False).head()
    assert first.cells[0] is second.cells[0]


def test_parquets_types_read_like_the_same_table_in_csv():
    nanoseconds = pyarrow.array([1_767_139_200_000_000_001, None], pyarrow.timestamp("ns"))
    rows = read(parquet(id=[7.0, float("nan")], text=["a", "b"], label=[0, 1], date=nanoseconds)).rows
    assert [(row.own_id, row.label, row.occurred_at) for row in rows] == [
        ("7", "0", datetime(2025, 12, 31, tzinfo=UTC)),
        (None, "1", None),
    ]


def test_parquet_that_cannot_be_read_says_why(monkeypatch):
    with pytest.raises(Invalid, match="Parquet file is damaged"):
        read(FORMS["parquet"][:-9])
    with pytest.raises(Invalid, match="row 1: text holds bytes that are not UTF-8"):
        read(parquet(text=[b"\xff"], label=["x"]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(Invalid, match=r"replaydesk\[parquet\]"):
        read(FORMS["parquet"])
