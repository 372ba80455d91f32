"""`replaydesk predict`, against what the service answers."""

import csv
import gzip
import json
import tempfile
from datetime import date

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.errors import ServiceError
from app.serving.snapshot import Snapshot
from tests.app.files.loading import workbook
from tests.corpus import FORM, PROBES, answered, labels
from tests.embedded import Embedded
from tests.forked import run


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Embedded(
        f"sqlite:///{tmp_path_factory.mktemp('data')}/replaydesk.sqlite", "fast", {"max_text_length": 99}
    )
    service.label(labels(100))
    service.settled()
    yield service
    service.close()


@pytest.fixture
def predict(service, tmp_path):
    """Gives the rows that are written for a file's content, and what was printed."""

    def predict(content, *flags, name="in.csv", out="out.jsonl", at=service):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = "predict", tmp_path / name, "--out", tmp_path / out, "--database-url", at.database_url, *flags
        said = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).stdout
        return rows_of(tmp_path / out), said

    return predict


def rows_of(file):
    if file.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(file).active.values]
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.reader(lines) if file.suffix == ".csv" else map(json.loads, lines))


def served(service, texts):
    return service.post("/predict", json={"texts": texts}).json()["predictions"]


def test_a_process_with_no_server_gives_the_served_answers(start, database_url, tmp_path):
    service, texts = start(database_url, settings={"wanted_precision": 0.8}), PROBES * 20
    service.label(labels(100))
    service.settled()
    replies = served(service, texts)
    service.close()
    (file := tmp_path / "in.txt").write_text("\n".join(texts))
    flags = "--scores", "--set", "wanted_precision=0.8", "--database-url", database_url
    assert "answered 600 of 600 rows" in run("predict", file, "--out", tmp_path / "out.jsonl", *flags).stdout
    assert {reply["uncertain"] for reply in replies} == {True, False}
    assert rows_of(tmp_path / "out.jsonl") == [
        {"text": text, "predicted_label": reply["label"]}
        | {name: reply[name] for name in ("confidence", "uncertain")}
        | {f"score_{name}": score for name, score in reply["scores"].items()}
        for text, reply in zip(texts, replies, strict=True)
    ]


def test_it_follows_a_rollback_unless_a_version_is_named(start, predict):
    service, scores = start(), {}
    for seed in range(2):
        service.label(labels(20, seed=seed))
        version = service.settled()["latest_version"]
        scores[version] = served(service, ["roses"])[0]["confidence"]
    first, last = scores
    service.post(f"/models/{first}/rollback").raise_for_status()
    assert predict("text\nroses", at=service)[0][0]["confidence"] == scores[first] != scores[last]
    assert predict("text\nroses", "--version", last, at=service)[0][0]["confidence"] == scores[last]
    with pytest.raises(ServiceError, match=f"Version 999 is not among those that are kept: {last}"):
        predict("text\nroses", "--version", 999, at=service)


def test_a_form_gives_columns_for_each_question_that_is_asked(with_form, predict):
    service, texts = with_form(), ["roses compost monday friday wonderful", "oven butter"]
    service.label(answered(200))
    service.settled()
    garden, kitchen = predict("\n".join(texts), name="in.txt", at=service)[0]
    answers = served(service, texts)[0]["answers"]
    fields = {"predicted": "label", "confidence": "confidence", "uncertain": "uncertain"}
    assert garden == {"text": texts[0], "predicted_days": answers["days"]["labels"]} | {
        f"{column}_{key}": answers[key][field] for key in ("topic", "mood") for column, field in fields.items()
    }
    assert (garden["predicted_mood"], kitchen["predicted_mood"], kitchen["predicted_days"]) == ("glad", None, [])

    topic, days, mood = FORM["questions"]
    questions = [topic, days, mood | {"retired": True}, {"key": "new", "kind": "many"}]
    service.put("/form", json={"questions": questions}).raise_for_status()
    header, _, row = predict("\n".join(texts), name="in.txt", out="out.csv", at=service)[0]
    assert (header[4:], row[4:]) == (["predicted_days", "predicted_new"], ["[]", ""])


def test_rows_without_a_usable_text_keep_their_place(predict):
    rows, said = predict(f"id;Kommentar;label\n1;roses;old\n2; ;\n3;{'x' * 100};\n4;oven\n", out="out.csv")
    assert [row[:4] for row in rows] == [
        ["id", "Kommentar", "label", "predicted_label"],
        ["1", "roses", "old", "garden"],
        ["2", " ", "", ""],
        ["3", "x" * 100, "", ""],
        ["4", "oven", "", "kitchen"],
    ]
    assert "over 99 characters: 2 (line 3, line 4)" in said
    assert "answered 2 of 4 rows" in said


def test_no_column_is_overwritten(predict):
    [row], _ = predict("text,note,note,Confidence\nroses,a,b,high")
    assert list(row) == ["text", "note", "note_3", "Confidence", "predicted_label_2", "confidence_2", "uncertain_2"]
    assert list(row.values())[:5] == ["roses", "a", "b", "high", "garden"]


def test_values_keep_their_types(predict, tmp_path):
    own = {"id": 2**70, "text": "roses", "n": -1.5, "ok": True, "none": None, "tags": ["a"], "meta": {"x": [1, "2"]}}
    assert list(predict(json.dumps(own), name="in.jsonl")[0][0].items())[:7] == list(own.items())
    sheet = predict(json.dumps(own), name="in.jsonl", out="out.xlsx")[0]
    assert sheet[1][:7] == [str(2**70), "roses", -1.5, True, None, '["a"]', '{"x": [1, "2"]}']

    book = workbook(a=[["text", "day", "n", "zip"], ["roses", date(2025, 3, 4), -3, "01067"]])
    _, day, *others = predict(book, name="in.xlsx", out="out.xlsx")[0][1][:4]
    assert (day.date(), others) == (date(2025, 3, 4), [-3, "01067"])
    assert predict(book, name="in.xlsx", out="out.csv")[0][1][:4] == ["roses", "2025-03-04", "-3", "01067"]

    pyarrow.parquet.write_table(pyarrow.table({"text": ["roses"], "n": [7], "x": [float("nan")]}), tmp_path / "table")
    assert list(predict((tmp_path / "table").read_bytes())[0][0].values())[:4] == ["roses", 7, None, "garden"]


def test_no_cell_runs_as_a_formula_and_negative_numbers_stay(predict, tmp_path):
    table = 'text,=name,n\n=1+1,-1+1,"-0,5"\n'
    header, row = predict(table, out="out.csv")[0]
    assert (header[1], row[:3]) == ("'=name", ["'=1+1", "'-1+1", "-0,5"])
    assert predict(table, out="out.xlsx")[0][1][:3] == ["=1+1", "-1+1", "-0,5"]
    assert "f" not in {cell.data_type for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row}


def test_the_reading_flags_apply(predict):
    flags = "--no-header", "--text-column", 2, "--delimiter", "#", "--no-quotes", "--encoding", "cp850"
    [row], _ = predict('7#"roses für'.encode("cp850"), *flags)
    assert list(row.items())[:3] == [("1", "7"), ("text", '"roses für'), ("predicted_label", "garden")]
    book = workbook(a=[["text"], ["roses"]], b=[["text"], ["oven"]])
    assert predict(book, "--sheet", "b", name="in.xlsx")[0][0]["text"] == "oven"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_text_file_is_streamed_past_imports_limits(predict, monkeypatch, pack):
    monkeypatch.setattr("app.files.table.MAX_BYTES", 100)
    monkeypatch.setattr("app.files.table.MAX_CELLS", 10)
    monkeypatch.setattr("app.files.readers.text._PIECE", 64)
    texts = [*PROBES, "Grüße aus der Küche, schöne Äpfel"]
    objects = [{"text": text} for text in texts]
    for name, content in {"in.txt": "\n".join(texts), "in.jsonl": "\n".join(map(json.dumps, objects))}.items():
        assert [row["text"] for row in predict(pack(content.encode("cp1252")), name=name)[0]] == texts
    with pytest.raises(ServiceError, match="Split it"):
        predict(pack(json.dumps(objects).encode()), name="in.json")


@pytest.mark.parametrize(
    ("content", "flags", "out", "message"),
    [
        ("text\nroses", (), "in.csv", "names the file that is read"),
        ("text\nroses", (), "out.pdf", r"\.jsonl, \.csv or \.xlsx"),
        ("text\nroses", (), "missing/out.csv", "There is no folder"),
        ("text\nroses", ("--set", "seed=1"), "out.xlsx", "no setting 'seed'"),
        ("text,id\nroses,1\noven,2\na,b,c", (), "out.xlsx", "line 4: There are 3 cells"),
        ("a,b\nroses,1", ("--header",), "out.xlsx", "--text-column"),
        ('{"text": ["a", "b"]}', (), "out.xlsx", "must be a single value"),
        ("text,note\nroses," + "x" * 40_000, (), "out.xlsx", "line 2: A cell is too long"),
        (gzip.compress("\n".join(["text", *PROBES]).encode())[:-9], (), "out.xlsx", "gzip file is damaged"),
    ],
    ids=range(9),
)
def test_a_refusal_leaves_the_folder_as_it_was(predict, tmp_path, content, flags, out, message):
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(ServiceError, match=message):
        predict(content, *flags, out=out)
    assert {file.name for file in tmp_path.iterdir()} == {"in.csv", "out.xlsx"}
    assert (tmp_path / "out.xlsx").read_text() == "earlier"


def test_a_failure_halfway_leaves_no_texts_behind(predict, tmp_path, monkeypatch):
    def failing(snapshot, texts, works=Snapshot.predict):
        if "last" in texts:
            raise MemoryError
        return works(snapshot, texts)

    monkeypatch.setattr(Snapshot, "predict", failing)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(MemoryError):
        predict("text\n" + "roses\n" * 600 + "last", out="out.xlsx")
    assert [file.name for file in tmp_path.iterdir()] == ["in.csv"]


def test_without_a_model_it_says_what_is_missing(tmp_path):
    (file := tmp_path / "in.csv").write_text(
        "text,label\n" + "".join(f"{row['text']},{row['label']}\n" for row in labels(10))
    )
    store, out = ("--data-dir", tmp_path / "data"), ("--out", tmp_path / "out.csv")
    assert "There is no database" in run("predict", file, *out, *store, check=False).stderr
    assert list(tmp_path.iterdir()) == [file]
    run("import", file, *store)
    assert "learned nothing yet" in run("predict", file, *out, *store, check=False).stderr
    run("rebuild", "--preset", "fast", *store)
    assert "answered 10 of 10" in run("predict", file, *out, *store).stdout
