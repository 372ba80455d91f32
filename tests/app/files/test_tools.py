"""The files of labelling tools and data libraries."""

import io
import json
import sys
import zipfile
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.reading import read_labels, read_reports
from app.wording.audiences import COMMAND


def lines(*objects):
    return "\n".join(map(json.dumps, objects)).encode()


def packed(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def parquet(**columns):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), out)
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


def test_several_opinions_are_named_as_the_cause():
    with pytest.raises(Invalid, match="each annotator's opinion"):
        read(lines({"text": "a", "annotations": [{"user": 1, "label": "x"}, {"user": 2, "label": "y"}]}))


def test_a_zips_faults_name_their_files():
    data = packed({"ann.csv": "id,text,label\n1,a,x\n2,b,\n", "bob.csv": "id,text,label\n1,a,y\n"})
    with pytest.raises(Invalid, match=r"(?s)'ann.csv', line 3: .*'bob.csv', line 2: .*another label.*--sheet"):
        read(data)
    assert pairs(data, sheet="bob.csv") == [("a", "y")]
    with pytest.raises(Invalid, match=r"different columns: 'a.csv', 'b.csv'"):
        read(packed({"a.csv": "text,label\na,x", "b.csv": "label,text\nx,b"}))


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
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(Invalid, match=r"replaydesk\[parquet\]"):
        read(FORMS["parquet"])
