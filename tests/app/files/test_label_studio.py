import json

import pytest

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.wording.audiences import COMMAND


def annotation(number, cancelled=False, **answers):
    result = [{"from_name": name, "type": "choices", "value": {"choices": value}} for name, value in answers.items()]
    when = "2025-03-09T22:16:08.728353Z"
    return {"id": number, "result": result, "was_cancelled": cancelled, "completed_by": 10, "created_at": when}


def read(document, **options):
    return read_labels(json.dumps(document).encode(), "project.json", ReadOptions(**options))


def test_each_annotation_that_was_not_cancelled_is_a_row():
    answers = [annotation(7, verdict=["spam"]), annotation(8, True, verdict=["spam"]), annotation(9, verdict=["fine"])]
    tasks = [
        {"id": 1, "data": {"wording": "hi"}, "annotations": answers},
        {"data": {"wording": "ho"}, "annotations": []},
    ]
    file = read(tasks)
    assert [(row.id, row.text, row.label, row.officer) for row in file.rows] == [
        ("label-studio:7", "hi", "spam", "10"),
        ("label-studio:9", "hi", "fine", "10"),
    ]
    assert file.rows[0].occurred_at.isoformat() == "2025-03-09T22:16:08.728353+00:00"
    assert "2 of Label Studio's entries" in COMMAND.lines(file.notes)


def test_the_short_export_gives_the_same_row():
    full = {"id": 1, "data": {"text": "hi"}, "annotations": [annotation(7, sentiment=["spam"])]}
    short = {"id": 1, "text": "hi", "sentiment": "spam", "annotator": 10, "annotation_id": 7}
    assert read([short | {"created_at": "2025-03-09T22:16:08.728353Z"}]).rows == read([full]).rows


def test_a_tasks_own_label_and_id_are_not_the_annotators():
    task = {"data": {"id": 3, "text": "hi", "label": "old"}, "annotations": [annotation(7, verdict=["new"])]}
    assert [(row.id, row.label) for row in read([task]).rows] == [("label-studio:7", "new")]


def test_two_questions_need_a_choice():
    task = {"data": {"text": "hi", "label": "old"}, "annotations": [annotation(7, topic=["a"], tone=["b", "c"])]}
    with pytest.raises(Invalid, match="--label-column"):
        read([task])
    with pytest.raises(Invalid, match=r"item 1: .* single value"):
        read([task], label_column="tone")
    assert read([task], label_column="topic").rows[0].label == "a"
