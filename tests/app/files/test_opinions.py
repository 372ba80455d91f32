"""Files in which several annotators judge each text."""

import json

import pytest

from app.errors import Conflict, Invalid
from app.files.opinion_columns import MOST_OPINIONS
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.files.streams import as_stream
from app.settings import LabelRules
from tests.app.files.loading import load, packed, stored, workbook

FORM = {
    "questions": [
        {"key": "hate", "kind": "one", "classes": ["yes", "no"]},
        {"key": "groups", "kind": "many", "when": {"hate": ["yes"]}},
    ]
}
COLUMNS = {"opinion_columns": "Ada,Ben,Cem"}


def judged(*, ids=True, **rows):
    """Each row is an id with the annotators' labels, one letter each, or their answers. A space is a missing one."""

    def opinions(given):
        field = "label" if isinstance(given, str) else "answers"
        return [{"user": f"U{at}", field: each} for at, each in enumerate(given, 1) if each != " "]

    items = [{"id": id} if ids else {} for id in rows]
    for item, (id, given) in zip(items, rows.items(), strict=True):
        item |= {"text": f"text {id}", "annotations": opinions(given)}
    return "\n".join(map(json.dumps, items))


def take(service, content, **options):
    return load(service, content, "file.jsonl", **options)


def outcomes(service, field="label"):
    return {case["id"]: (case[field], case.get("review")) for case in service.get("/labels").json()["items"]}


def opinions(service, id, field="label"):
    found = service.get(f"/labels/{id}").json().get("opinions", [])
    return [(each["officer"], each[field]) for each in found if not each["withdrawn"]]


def withdraw(service, **conditions):
    service.post("/withdrawals", json=conditions).raise_for_status()


def test_the_most_frequent_answer_is_the_label_and_a_tie_a_conflict(start, database_url):
    service, content = start(database_url, trainer=False), judged(a="xyY", b="zyxxy", c="x")
    assert (take(service, content, dry_run=True).opinions, outcomes(service)) == (9, {})
    result = take(service, content)
    assert (result.queued, result.opinions, result.conflicts, sorted(result.new_classes)) == (3, 9, 1, ["x", "y", "z"])
    assert outcomes(service) == {"a": ("y", "agreed"), "b": ("y", "conflict"), "c": ("x", "agreed")}
    assert opinions(service, "a") == [("U1", "x"), ("U2", "y"), ("U3", "y")]
    assert {each["origin"] for each in service.get("/labels/b").json()["opinions"]} == {"import"}
    again = take(service, content)
    assert (again.import_id, again.known, again.opinions, again.conflicts) == (None, 3, 0, 0)


def test_renamed_and_merged_classes_are_counted_together(start):
    service = start(trainer=False)
    result = take(service, judged(a="xxyzw"), read={"mapping": {"z": "y", "w": "y"}})
    assert outcomes(service) == {"a": ("y", "agreed")} and not any("no row has" in note for note in result.notes)
    take(service, judged(b="v"), new_classes=True)
    service.post("/classes/merge", json={"name": "v", "into": "y"}).raise_for_status()
    take(service, judged(c="xxvyv"))
    assert outcomes(service)["c"] == ("y", "agreed") and take(service, judged(b="v", c="xxvyv")).opinions == 0


def test_a_form_is_decided_question_by_question(with_form):
    service = with_form(form=FORM, trainer=False)
    no, yes = {"hate": "no"}, lambda *groups: {"hate": "yes", "groups": groups}
    content = judged(
        most=[yes("a", "b"), yes("b", "c"), yes("c", "b"), no],
        half=[yes("a"), yes("b")],
        none=[yes("a"), yes("b"), yes()],
        ruled_out=[yes("a"), yes("b"), no, no, no],
    )
    shown = service.post("/import/preview", files={"file": ("file.jsonl", content)}).json()
    assert shown["opinion_columns"] == ["annotations"]
    assert shown["questions"][1]["answers"] == [["b", "c"], ["a"], [], None]
    take(service, content)
    assert outcomes(service, "answers") == {
        "most": ({"hate": "yes", "groups": ["b", "c"]}, "agreed"),
        "half": ({"hate": "yes", "groups": ["a"]}, "conflict"),
        "none": ({"hate": "yes", "groups": []}, "agreed"),
        "ruled_out": (no, "agreed"),
    }
    assert opinions(service, "ruled_out", "answers")[1] == ("U2", {"hate": "yes", "groups": ["b"]})
    with pytest.raises(Invalid, match="line 1: There is no question 'tone'"):
        take(service, judged(other=[{"tone": "calm"}]))


def test_a_class_that_only_a_minority_chose_is_guarded_too(start, with_form):
    service = start(trainer=False)
    take(service, judged(a="x"))
    with pytest.raises(Invalid, match="line 2: 'y' would be a new class"):
        take(service, judged(b="xx", c="xxy"))
    assert list(outcomes(service)) == ["a"]
    cases = {f"case{number}": [{"hate": each} for each in ("no", "no", "maybe")] for number in range(25)}
    with pytest.raises(Invalid, match=r"line 1: .*'maybe' is not allowed.*\n.*match them with --map") as refusal:
        take(with_form(form=FORM, trainer=False), judged(**cases))
    assert [message.code for message in refusal.value.messages[20:]] == ["more_faults"]


@pytest.mark.parametrize(
    ("annotations", "fault"),
    [
        ([], "No annotator has judged this row.*--skip-unlabelled"),
        ("x", "must list opinions"),
        ([{"user": "U1", "verdict": "x"}], "must list opinions"),
        ([{"user": "U1", "label": ["x", "y"]}], "must be a single value"),
        ([{"user": "U1", "label": "x"}] * 2, "several opinions of 'U1'"),
        ([{"user": "U" * 101, "label": "x"}], "officer has 101 characters"),
        ([{"label": "x"}] * (MOST_OPINIONS + 1), f"may have {MOST_OPINIONS}"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(start, annotations, fault):
    service = start(trainer=False)
    with pytest.raises(Invalid, match=f"line 2: .*{fault}"):
        take(service, judged(a="x") + "\n" + json.dumps({"id": "b", "text": "b", "annotations": annotations}))
    assert outcomes(service) == {}


@pytest.mark.parametrize("ids", [True, False])
def test_the_label_follows_a_file_that_gains_annotators(start, ids):
    service, seen = start(trainer=False), []
    for given in "x", "xy", "xyy", "xyyxx", "xyy":
        result = take(service, judged(a=given, ids=ids), new_classes=True)
        seen.append((result.opinions, *outcomes(service).values()))
    x, y = ("x", "agreed"), ("y", "agreed")
    assert seen == [(1, x), (1, ("x", "conflict")), (1, y), (2, x), (0, x)]


def test_a_second_files_annotators_are_counted_with_the_first(start):
    service = start(trainer=False)
    take(service, judged(a="xxy", b="xxy"))
    take(service, judged(a="   y", b=" y"))
    assert outcomes(service) == {"a": ("x", "conflict"), "b": ("y", "agreed")}


def test_what_a_person_has_settled_or_corrected_stays(start):
    service = start(trainer=False)
    take(service, judged(a="xy", b="xxy"))
    service.post("/labels/a/settle", json={"label": "x"}).raise_for_status()
    service.post("/label", json={"id": "b", "text": "text b", "label": "y"}).raise_for_status()
    assert take(service, judged(a="xy", b="xxy")).import_id is None
    result = take(service, judged(a="xyyzz", b="xxyx"), new_classes=True)
    assert (result.opinions, result.corrected, result.conflicts) == (4, 0, 0)
    assert outcomes(service) == {"a": ("x", "settled"), "b": ("y", "agreed")}


def test_withdrawn_imports_can_come_again(start, database_url):
    service = start(database_url, trainer=False)
    first, second = take(service, judged(a="xx")), take(service, judged(a="xxx"))
    assert [(each["labels"], each["opinions"]) for each in service.get("/imports").json()["items"]] == [(0, 1), (1, 2)]
    withdraw(service, import_id=second.import_id)
    assert len(opinions(service, "a")) == 2 and take(service, judged(a="xxx")).opinions == 1
    withdraw(service, import_id=first.import_id)
    assert outcomes(service) == {} and take(service, judged(a="xx")).opinions == 2
    assert take(service, judged(a="xxx")).opinions == 1 and outcomes(service) == {"a": ("x", "agreed")}


def test_a_file_revives_no_withdrawn_annotator_and_no_erased_case(start):
    service = start(trainer=False)
    take(service, judged(a="xxy", b="x"))
    withdraw(service, officer="U3")
    service.delete("/labels/b").raise_for_status()
    result = take(service, judged(a="xxy", b="xx"))
    assert (result.opinions, result.erased) == (0, 1) and opinions(service, "b") == []


def test_an_id_of_another_text_is_refused(start):
    service = start(trainer=False)
    take(service, judged(a="x"))
    with pytest.raises(Conflict, match="belongs to another text"):
        take(service, judged(a="xx").replace("text a", "other"))


def test_rows_with_one_id_are_one_case_and_annotators_need_no_name(start):
    service = start(trainer=False)
    rows = [{"id": "a", "text": "a", "annotations": [{"label": each} for each in given]} for given in ("xy", "yy")]
    assert take(service, json.dumps(rows)).opinions == 3 and take(service, json.dumps(rows)).opinions == 0
    assert outcomes(service) == {"a": ("y", "agreed")}


@pytest.mark.parametrize("chosen", [{"label_column": "label"}, {}])
def test_a_file_with_a_label_keeps_it_and_gives_its_list_only_when_asked(start, chosen):
    service, content = start(trainer=False), json.dumps(json.loads(judged(a="xx")) | {"label": "y"})
    assert take(service, content).opinions == 0 and outcomes(service) == {"a": ("y", None)}
    take(service, content, read=chosen | {"opinion_columns": "annotations"}, new_classes=True)
    assert outcomes(service) == {"a": ("y", "settled")} and len(opinions(service, "a")) == 2


@pytest.mark.parametrize(
    "content",
    [
        "Fall;Text;Ada;Ben;Cem\na;roses;1.0;2;2.0\nb;oven;;1;2.0\n",
        workbook(
            sheet=[
                ["Week 3"],
                ["Fall", "Text", "Ada", "Ben", "Cem"],
                ["a", "roses", 1, 2, 2],
                ["b", "oven", None, 1, 2],
            ]
        ),
    ],
    ids=["csv", "xlsx"],
)
def test_a_sheet_has_a_column_for_each_annotator(start, content):
    service = start(trainer=False)
    answer = service.post("/import", files={"file": ("file", content)}, data=COLUMNS | {"id_column": "Fall"}).json()
    assert (answer["opinions"], answer["conflicts"]) == (5, 1)
    assert outcomes(service) == {"a": ("2", "agreed"), "b": ("1", "conflict")}
    assert opinions(service, "b") == [("Ben", "1"), ("Cem", "2")]


def test_a_final_column_settles_a_tie(start):
    service, read = start(trainer=False), COLUMNS | {"label_column": "Final"}
    load(service, "text,Ada,Ben,Cem,Final\nroses,x,y,,\noven,x,y,,\n", read=read)
    load(service, "text,Ada,Ben,Cem,Final\nroses,x,y,,x\noven,x,y,,y\n", read=read)
    assert stored(service, "text", "label", "review") == [("roses", "x", "settled"), ("oven", "y", "settled")]


@pytest.mark.parametrize(("column", "outcome"), [("Label", ("y", "settled")), ("category", ("x", "agreed"))])
def test_unasked_only_a_column_named_label_overrules(start, column, outcome):
    service = start(trainer=False)
    load(service, f"id,text,Ada,Ben,Cem,{column}\na,roses,x,x,x,y\n", read=COLUMNS)
    assert outcomes(service) == {"a": outcome}


def test_a_files_label_can_be_left_to_its_list_of_opinions(start):
    service = start(trainer=False)
    take(service, json.dumps(json.loads(judged(a="xx")) | {"label": "y"}), read={"label_column": "none"})
    assert outcomes(service) == {"a": ("x", "agreed")}


def test_a_column_named_like_the_first_question_overrules_where_it_is_filled(with_form):
    service = with_form(form=FORM, trainer=False)
    load(service, "id,text,Ada,Ben,Cem,hate\na,roses,yes,yes,no,no\nb,oven,yes,yes,no,\n", read=COLUMNS)
    assert stored(service, "label", "review") == [("no", "settled"), ("yes", "agreed")]


def test_annotators_answer_the_first_question_and_the_row_the_others(with_form):
    service = with_form(form=FORM, trainer=False)
    load(service, "id,text,Ada,Ben,Cem,groups\na,roses,1,1,0,x\nb,oven,0,0,1,x\n", read=COLUMNS)
    assert stored(service, "answers") == [({"hate": "yes", "groups": ["x"]},), ({"hate": "no"},)]


@pytest.mark.parametrize(("columns", "fault"), [("Ada,Eve", "no column 'Eve'"), ("Ada,text", "the same column")])
def test_wrong_columns_are_named(columns, fault):
    with pytest.raises(Invalid, match=f"--opinion-columns.*{fault}"):
        read_labels(b"text,Ada\nroses,x\n", "file.csv", ReadOptions(opinion_columns=columns))


def test_the_members_of_a_zip_are_annotators_if_they_disagree(start):
    service, ann = start(trainer=False), "id,text,label\n1,a,x\n2,b,y\n"
    assert load(service, packed({"ann.csv": ann, "bob.csv": ann}), "file.zip").opinions == 0
    result = load(service, packed({"ann.csv": ann, "bob.csv": ann.replace("a,x", "a,y")}), "file.zip")
    assert (result.rows, result.opinions, result.conflicts) == (2, 4, 1)
    assert opinions(service, "1") == [("ann", "x"), ("bob", "y")]


def test_an_experiment_learns_the_majority():
    file = read_labels(judged(a="xyy", b="xy").encode(), "file.jsonl", ReadOptions())
    assert [example.label for example in as_stream(file.rows, LabelRules()).train] == ["y", "x"]
