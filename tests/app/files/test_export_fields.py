"""The columns that an export has only if some case has a value for them."""

import io
import json

import openpyxl
import pytest

from app.errors import Invalid
from app.files.table import CASE_FIELDS, FIELDS
from tests.app.files.loading import load, stored
from tests.app.metrics.judging import DRAW_ALL, agreement, judge

FORMATS = "jsonl", "csv", "xlsx"
FULL = dict.fromkeys(FIELDS) | {
    "id": "a",
    "text": "roses",
    "label": "1.0",
    "link": "=HYPERLINK(1)",
    "context": '+ "above"\r\n below ',
    "details": {"@author": " =1 ", "platform": "007"},
    "urgent": True,
    "note": "-why",
    "model_version": 7,
    "review": "conflict",
    "opinions": [
        {
            "officer": "=Ada",
            "answers": {"label": "1.0"},
            "note": None,
            "time": "2025-01-02T03:04:05.000006Z",
            "origin": "random",
        },
        {
            "officer": None,
            "answers": {"label": "2.0"},
            "note": "@🙂",
            "time": "2025-01-03T00:00:00Z",
            "origin": "random",
        },
    ],
}
COPY = dict.fromkeys(FIELDS) | {"id": "b", "text": "roses!", "label": "1.0", "copy_of": "a", "review": "waiting"}


def take(service, *rows, **options):
    return load(service, json.dumps(rows), "labels.json", **options)


def export(service, format="jsonl", **filters):
    return service.get("/export", params={"format": format, **filters}).content


def rows(service):
    return list(map(json.loads, export(service).splitlines()))


def test_a_plain_export_has_none_of_them(start):
    service = start(trainer=False)
    service.post("/label", json={"text": "roses", "label": "x"}).raise_for_status()
    assert tuple(rows(service)[0]) == FIELDS
    service.post("/label", json={"text": "oven", "label": "x", "note": "why"}).raise_for_status()
    assert [tuple(row) for row in rows(service)] == [(*FIELDS, "note")] * 2


@pytest.mark.parametrize("format", FORMATS)
def test_all_comes_back(start, format):
    source, target = start(trainer=False), start(trainer=False)
    take(source, FULL, COPY)
    first, second = rows(source)
    assert {name: first[name] for name in CASE_FIELDS} == {name: FULL.get(name) for name in CASE_FIELDS}
    assert (second["copy_of"], second["review"], second["urgent"]) == ("a", "waiting", False)
    load(target, export(source, format), f"labels.{format}")
    assert export(target) == export(source)
    assert load(source, export(source, format), f"labels.{format}").import_id is None


def test_the_desks_opinions_come_back_without_the_withdrawn(start, database_url):
    source, target = start(database_url, trainer=False), start(trainer=False)
    for id, officer in ("a", "Ben"), ("b", "Cem"):
        source.post("/label", json={"id": id, "text": id, "label": "x", "officer": "Ada"}).raise_for_status()
        source.post(f"/labels/{id}/opinions", json={"label": "y", "officer": officer}).raise_for_status()
    source.post("/withdrawals", json={"officer": "Cem"}).raise_for_status()
    assert [[each["officer"] for each in row["opinions"]] for row in rows(source)] == [["Ada", "Ben"], ["Ada"]]
    before = export(source)
    assert load(target, before, "labels.jsonl").conflicts == 1 and export(target) == before
    source.post("/labels/a/settle", json={"label": "y"}).raise_for_status()
    assert load(source, before, "labels.jsonl").import_id is None and rows(source)[-1]["review"] == "settled"


def test_every_cell_of_a_sheet_is_text(start):
    service = start(trainer=False)
    take(service, FULL, COPY)
    sheet = openpyxl.load_workbook(io.BytesIO(export(service, "xlsx"))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value is not None} == {"s"}


@pytest.mark.parametrize("format", FORMATS)
def test_a_question_keeps_its_column_and_the_field_gives_way(with_form, format):
    form = {"questions": [{"key": key, "kind": "one"} for key in ("context", "Note", "urgent", "opinions")]}
    source, target = with_form(form=form, trainer=False), with_form(form=form, trainer=False)
    answers = {"context": "chat", "Note": "3", "urgent": "yes", "opinions": "few"}
    source.post("/label", json={"id": "a", "text": "roses", "answers": answers, "note": "why"}).raise_for_status()
    assert list(rows(source)[0].items())[len(FIELDS) :] == [*answers.items(), ("case.note", "why")]
    load(target, export(source, format), f"labels.{format}")
    assert export(target) == export(source)


def test_other_files_do_not_have_these_fields(start):
    service = start(trainer=False)
    take(service, {name: value for name, value in FULL.items() if name != "split"})
    assert tuple(rows(service)[0]) == FIELDS


def test_a_copy_needs_its_original(start):
    service = start(trainer=False)
    assert "cases of their own" in take(service, COPY).notes[-1] and "copy_of" not in rows(service)[0]
    take(service, COPY, FULL, read={"source": "old"}, new_classes=True)
    assert [row["copy_of"] for row in rows(service)] == [None, "old:a", None]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("model_version", 2**31),
        ("review", "open"),
        ("urgent", "soon"),
        ("details", "x"),
        ("opinions", [1]),
        ("note", "x" * 2001),
    ],
)
def test_a_bad_cell_is_refused_with_its_row(start, field, value):
    with pytest.raises(Invalid, match=f"item 2: .*{field}"):
        take(start(trainer=False), FULL, COPY | {field: value})


def test_a_column_that_only_has_such_a_name_is_left_out(start):
    service = start(trainer=False)
    assert "'review' is left out" in take(service, COPY | {"review": "good", "opinions": "few"}).notes[0]
    assert stored(service, "id") == [("b",)]


@pytest.mark.parametrize(("left_out", "outcome"), [({}, ("x", "settled")), ({"label_column": "none"}, ("y", "agreed"))])
def test_an_export_can_be_handed_to_annotators(start, left_out, outcome):
    service = start(trainer=False)
    service.post("/label", json={"id": "a", "text": "roses", "label": "x"}).raise_for_status()
    read = {"opinion_columns": "Ada,Ben"} | left_out
    take(service, rows(service)[0] | {"Ada": "y", "Ben": "y"}, read=read, new_classes=True)
    assert stored(service, "label", "review") == [outcome]


@pytest.mark.parametrize("format", FORMATS)
def test_a_case_that_was_drawn_and_still_waits_counts_for_agreement_after_the_move(start, format):
    source, target = start(trainer=False, settings=DRAW_ALL), start(trainer=False)
    source.post("/label", json={"id": "a", "text": "roses", "label": "x", "officer": "Ada"}).raise_for_status()
    load(target, export(source, format), f"labels.{format}")
    judge(target, "a", label="x")
    assert (agreement(target)["cases"], agreement(target)["requested"]) == (1, 0)
