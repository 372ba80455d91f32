"""Importing the answers to a form."""

import json

import pytest

from app.errors import Invalid
from tests.app.files.loading import load, stored, workbook

GROUPS = {"key": "groups", "kind": "many"}
FORM = {"questions": [{"key": "hate", "kind": "one"}, GROUPS | {"when": {"hate": ["yes"]}}]}
TOPICS = {"questions": [FORM["questions"][0], GROUPS]}
MANY = {"questions": [GROUPS]}


@pytest.fixture
def office(with_form):
    return with_form(form=FORM, trainer=False)


@pytest.fixture
def tagger(with_form):
    return with_form(form=MANY, trainer=False)


@pytest.fixture
def unconditional(with_form):
    return with_form(form=TOPICS, trainer=False)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def answers(service):
    return dict(stored(service, "text", "answers"))


def groups(service):
    return {text: own.get("groups") for text, own in answers(service).items()}


def told(result):
    return "\n".join(result.notes)


def refusal(*arguments, **options):
    with pytest.raises(Invalid) as caught:
        load(*arguments, **options)
    return str(caught.value)


def test_columns_are_found_by_key_and_a_second_import_adds_nothing(office):
    table = "Text;Hate;Groups\na;yes;women, migrants\nb;yes;keine\nc;yes;\nd;no;women\n"
    first, second = load(office, table), load(office, table)
    assert answers(office) == {
        "a": {"hate": "yes", "groups": ["women", "migrants"]},
        "b": {"hate": "yes", "groups": []},
        "c": {"hate": "yes"},
        "d": {"hate": "no"},
    }
    assert "Answers to 'groups' that are dropped, since the question does not apply to their rows: 1." in first.notes
    assert (second.queued, second.corrected, second.known) == (0, 0, 4)


def test_every_spelling_of_a_list(tagger):
    cells = '["x", "y"]', "['x', 'y']", "['x' 'y']", "{x,y}", "[x, y]", "x,y,", '{"x": 1, "y": 0.7, "z": 0}'
    load(tagger, workbook(one=[["text", "groups"], *([f"text {cell}", cell] for cell in cells)]), "a.xlsx")
    load(tagger, 'text,groups\nbar,x|y\nsemicolon,x; y\nhash,x#y\nlines,"x\ny"\n')
    assert list(groups(tagger).values()) == [["x", "y"]] * (len(cells) + 4)
    assert "is not a list of names" in refusal(tagger, "text\tgroups\na\t['x', 'y\n")


def test_a_known_class_is_neither_cut_nor_taken_for_none(with_form):
    service = with_form(form={"questions": [GROUPS | {"classes": ["a, b", "c", "none"]}]}, trainer=False)
    load(service, "text;groups\none;a, b\ntwo;c, a, b\nthree;None\nfour;[]\n")
    assert groups(service) == {"one": ["a, b"], "two": ["c", "a, b"], "three": ["none"], "four": []}


def test_two_separators_need_a_choice(tagger):
    table = "text\tgroups\na\tx, y; z\n"
    assert "--list-separator" in refusal(tagger, table)
    load(tagger, table, read={"list_separator": ";"})
    assert groups(tagger) == {"a": ["x, y", "z"]}


def test_a_blank_is_none_only_on_request(tagger):
    table = "text,groups\na,x\nb,\n"
    assert "--blank-is-none" in refusal(tagger, table)
    load(tagger, table, read={"blank_is_none": True})
    assert groups(tagger) == {"a": ["x"], "b": []}


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Ja", "nein"), ("x", ""), ("0,6", "0,4"), ("60 %", "0 %")])
def test_a_column_for_each_class(office, yes, no):
    table = f"text;Urteil;x;y\na;yes;{yes};{yes}\nb;yes;{no};{yes}\nc;yes;{no};{no}\nd;no;{no};{no}\n"
    load(office, table, read={"answers": {"hate": "Urteil", "groups": "x,y"}})
    assert groups(office) == {"a": ["x", "y"], "b": ["y"], "c": [], "d": None}


def test_a_gap_among_marks_is_named_and_numbers_find_the_classes_for_yes_and_no(with_form):
    form = {"questions": [{"key": "hate", "kind": "one", "classes": ["ja", "nein"]}, GROUPS]}
    service = with_form(form=form, trainer=False)
    result = load(service, "text,hate,x,y\na,1,0,1\nb,0,,0\n", read={"answers": {"groups": "x,y"}})
    assert "count as no: line 3." in told(result)
    assert answers(service) == {"a": {"hate": "ja", "groups": ["y"]}, "b": {"hate": "nein", "groups": []}}


def test_shares_of_votes_in_two_files_meet_in_one_case(office):
    load(office, "comment;isHate\na;0.9\nb;0.6\nc;0\n", read={"answers": {"hate": "isHate"}, "threshold": "0.7"})
    votes, read = "comment;x;y\na;0.75;0.5\nb;1;0\n", {"answers": {"groups": "x,y"}, "threshold": "70%"}
    assert "does not apply to their rows: 1." in told(load(office, votes, read=read))
    assert answers(office) == {"a": {"hate": "yes", "groups": ["x"]}, "b": {"hate": "no"}, "c": {"hate": "no"}}
    assert load(office, votes, read=read).import_id is None


def test_a_file_adds_answers_by_id_and_undoes_no_correction(office):
    load(office, "id,text,label\n1,a,yes\n")
    later = lines({"id": "1", "text": "a", "answers": {"groups": ["x"]}})
    assert load(office, later).corrected == 1
    office.post("/label", json={"id": "1", "text": "a", "answers": {"groups": []}}).raise_for_status()
    assert load(office, later).known == 1
    assert answers(office) == {"a": {"hate": "yes", "groups": []}}


def test_later_answers_go_only_to_the_one_case_with_their_text_and_overwrite_nothing(unconditional):
    load(unconditional, "text,hate,groups\na,yes,x\nb,no,\nc,yes,\nc,no,\n")
    unconditional.label([{"id": "sent", "text": "d", "label": "no"}])
    before = stored(unconditional, "text", "answers")
    result = load(unconditional, "text,groups\na,y\nb,y\nc,y\nd,y\n", new_classes=True)
    assert (result.corrected, result.queued) == (2, 2)
    after = stored(unconditional, "text", "answers")
    assert all(case in after for case in before if case[0] in "ac")
    assert all((text, {"hate": "no", "groups": ["y"]}) in after for text in "bd")


def test_the_first_answers_may_come_second(unconditional):
    load(unconditional, "text,groups\na,x\na,x\nb,y\n")
    assert load(unconditional, "text,date,groups\na,2025-01-01,x\na,2025-01-02,x\nb,2025-01-01,y\n").known == 3
    assert load(unconditional, "text,hate\nb,no\n").corrected == 1
    assert load(unconditional, "text,hate\nb,no\n").known == 1


def test_later_answers_bring_no_erased_case_back(unconditional):
    load(unconditional, "text,hate\n" + "".join(f"t{at},yes\n" for at in range(8)))
    unconditional.delete(f"/labels/{dict(stored(unconditional, 'text', 'id'))['t0']}").raise_for_status()
    result = load(unconditional, "text,groups\nt0,x\nt1,x\nt2,y\n")
    assert (result.corrected, result.erased) == (2, 1) and "(line 2)" in told(result)
    assert "t0" not in answers(unconditional)


@pytest.mark.parametrize(
    ("files", "kept"),
    [(["1,a,no,", "1,a,threat,x"], "x"), (["1,a,no,\n1,a,threat,x"], "x"), (["1,a,yes,y", "1,a,threat,x"], "y")],
)
def test_a_new_answer_brings_its_follow_up_back_if_the_case_has_lost_it(with_form, files, kept):
    form = {"questions": [FORM["questions"][0], GROUPS | {"when": {"hate": ["yes", "threat"]}}]}
    service = with_form(form=form, trainer=False)
    for rows in "1,a,yes,x", *files:
        load(service, f"id,text,hate,groups\n{rows}\n", new_classes=True)
    assert answers(service) == {"a": {"hate": "threat", "groups": [kept]}}


def test_marks_do_not_become_classes(tagger):
    for cell in "[0,1,0,1]", "[true,false]", "[0. 1. 0.]", "1,0,0":
        assert "does not name the classes" in refusal(tagger, f"text\tgroups\na\t{cell}\n")
    read = {"answers": {"groups": "w"}}
    assert "line 4: Column 'w' has '?'" in refusal(tagger, "text,w\na,1\nb,0\nc,?\n", read=read)
    load(tagger, "text;w\na;set()\nb;[none]\nc;[0, 1]\nd;-\ne;-\nf;-\ng;-\n", read=read)
    assert groups(tagger) == {text: [] for text in "abdefg"} | {"c": ["0", "1"]}


def test_a_comma_marks_one_class_whatever_the_letter_case_of_the_key(office):
    load(office, "text,threat\na,x\n", read={"answers": {"Hate": "threat,"}})
    assert answers(office) == {"a": {"hate": "threat"}}


def test_blank_rows_among_marks_that_say_no_are_counted(office):
    table, read = "text,hate,x,y\na,yes,x,-\nb,yes,,\nc,no,,\n", {"answers": {"groups": "x,y"}}
    assert "other rows say no: 1. If a blank means “none”, choose --blank-is-none." in told(
        load(office, table, read=read)
    )
    assert "unanswered" not in told(load(office, table, read=read | {"blank_is_none": True}))
    assert groups(office) == {"a": ["x"], "b": [], "c": None}


def test_an_export_of_a_question_that_the_form_lacks_is_refused(office, tagger):
    load(office, "text,hate,groups\na,yes,x\n")
    export = office.get("/export", params={"format": "csv"}).content
    assert "--answer KEY=hate gives these answers" in refusal(tagger, export)
    load(tagger, export, read={"answers": {"hate": "none"}})
    assert answers(tagger) == {"a": {"groups": ["x"]}}


def test_the_preview_shows_the_class_of_rejected_rows(office):
    file = {"file": ("a.jsonl", lines({"text": "a", "label": "yes", "answer": "reject"}))}
    shown = office.post("/import/preview", files=file, data={"rejected_class": "no"}).json()
    assert shown["questions"][0]["answers"] == ["no"]


def test_a_name_is_mapped_and_guarded_within_its_question(office):
    load(office, "text,hate,groups\na,1,1\n", read={"mapping": {"hate:1": "yes", "1": "women"}})
    assert answers(office) == {"a": {"hate": "yes", "groups": ["women"]}}
    assert "'groups': 'woman' would be a new class" in refusal(office, "text,hate,groups\nb,yes,woman\n")


@pytest.mark.parametrize(
    ("content", "read", "cause"),
    [
        ("text,a\nt,x\n", {}, "unclear which columns answer"),
        ("text,a\nt,x\n", {"answers": {"hat": "a"}}, "no question 'hat'"),
        ("text,a\nt,x\n", {"answers": {"groups": "a,b"}}, "no column 'b'"),
        ("text,a\nt,x\n", {"answers": {"hate": "text"}}, "No column is clearly the text"),
        ("text,a,b\nt,1,2\n", {"answers": {"groups": "a,b"}}, "line 2: Column 'b' has '2'"),
        ("text,a,b\nt,1,1\n", {"answers": {"hate": "a,b"}}, "takes one class, but 'a', 'b' are marked"),
        ("text,hate\nt,0.5\n", {"threshold": "50"}, "above 0 and up to 1"),
        ("text,hate\nt,0.5\nu,NA\nv,1\n", {}, "line 3: Column 'hate' has 'NA'"),
        ("Wortlaut,hate,groups\nt,yes,x\n", {}, "The columns are: 1 'Wortlaut'"),
        ("text,none\nt,1\n", {"answers": {"groups": "none"}}, "unclear which columns answer"),
        ("text,hate,Hate\nt,yes,no\n", {}, "could each answer"),
        (lines({"text": "t", "answers": {"hate": "no", "grups": []}}), {}, "answers 'grups', which is not a question"),
        (lines({"text": "t", "hate": ["a", "b"]}), {}, "'hate' takes one class"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(office, content, read, cause):
    assert cause in refusal(office, content, read=read)
    assert not answers(office)


def test_without_a_form_a_file_of_several_answers_is_told_to_get_one(start):
    service = start(trainer=False)
    for content in (
        lines({"text": "t", "answers": {"hate": "no"}}),
        lines({"text": "t", "label": ["a", "b"]}),
        "__label__a __label__b t\n",
        "comment;x;y\nt;0;0.8\n",
    ):
        assert "need a form" in refusal(service, content)
    assert "need a form" in refusal(service, "text,a\nt,x\n", read={"answers": {"hate": "a"}})
    for cell in "a, b", "['a']", "a#b":
        assert "need a form" in told(load(service, f"text;label\nt;a\nu;{cell}\n", dry_run=True))
    assert "form" not in told(load(service, "text;label\nt;a, b\nu;c\n"))


TOOLS = {
    "doccano.jsonl": lines(
        *({"id": n, "text": t, "label": own, "Comments": []} for n, t, own in [(1, "a", ["x", "y"]), (2, "b", ["y"])]),
        {"id": 3, "text": "c", "label": [], "Comments": []},
    ),
    "doccano.csv": "id,text,Comments,label\n1,a,,x#y\n2,b,,y\n3,c,,\n",
    "prodigy.jsonl": lines(
        *({"text": t, "accept": own, "answer": "accept"} for t, own in [("a", ["x", "y"]), ("b", ["y"]), ("c", [])]),
        {"text": "d", "accept": ["x"], "answer": "ignore"},
    ),
    "spacy.jsonl": lines(
        *({"text": t, "cats": {"x": x, "y": y}} for t, x, y in [("a", 1.0, 1), ("b", 0.0, True), ("c", 0, False)])
    ),
    "fasttext.txt": "__label__x __label__y a\n__label__y b\nc\n",
}


@pytest.mark.parametrize("name", TOOLS)
def test_a_tools_multi_label_export(tagger, name):
    load(tagger, TOOLS[name], name, read={"blank_is_none": not name.endswith(".jsonl")})
    assert groups(tagger) == {"a": ["x", "y"], "b": ["y"], "c": []}


def task(number, text, **chosen):
    result = [{"from_name": key, "type": "choices", "value": {"choices": names}} for key, names in chosen.items()]
    return {"data": {"text": text}, "annotations": [{"id": number, "completed_by": 1, "result": result}]}


LABEL_STUDIO = {
    "full.json": json.dumps(
        [
            task(1, "a", hate=["yes"], groups=["x", "y"]),
            task(2, "b", hate=["yes"], groups=["y, z"]),
            task(3, "c", hate=["yes"]),
            task(4, "d", hate=["no"]),
            task(5, "e"),
        ]
    ),
    "min.json": json.dumps(
        [
            {"annotation_id": 1, "annotator": 1, "text": "a", "hate": "yes", "groups": {"choices": ["x", "y"]}},
            {"annotation_id": 2, "annotator": 1, "text": "b", "hate": "yes", "groups": "y, z"},
            {"annotation_id": 3, "annotator": 1, "text": "c", "hate": "yes"},
            {"annotation_id": 4, "annotator": 1, "text": "d", "hate": "no"},
        ]
    ),
    "export.csv": 'annotation_id,annotator,groups,hate,text\n1,1,"{""choices"": [""x"", ""y""]}",yes,a\n'
    '2,1,"y, z",yes,b\n3,1,,yes,c\n4,1,,no,d\n5,1,,,e\n',
}


@pytest.mark.parametrize("name", LABEL_STUDIO)
def test_label_studios_choices_answer_the_questions_of_their_names(office, name):
    load(office, LABEL_STUDIO[name], name)
    assert groups(office) == {"a": ["x", "y"], "b": ["y, z"], "c": [], "d": None}


def test_a_label_studio_export_is_read_as_the_webhook_reads_it(unconditional):
    load(unconditional, json.dumps([task(1, "a", verdict=["yes"], groups=["x"]), task(2, "b")]), "a.json")
    assert answers(unconditional) == {"a": {"hate": "yes", "groups": ["x"]}, "b": {"groups": []}}
    result = load(unconditional, json.dumps([task(3, "c", hate=["yes"])]), "b.json")
    assert "Nothing is ticked for 'groups'" in told(result) and answers(unconditional)["c"] == {"hate": "yes"}


@pytest.mark.parametrize("header", ["Hate?", "Is it hate speech?"])
def test_columns_are_found_by_a_title_and_by_the_names_of_classes(with_form, header):
    hate = {"key": "hate", "kind": "one", "title": "Is it hate speech?"}
    sections = {"key": "sections", "kind": "many", "classes": ["§ 130", "other"]}
    form = {"questions": [hate, GROUPS | {"classes": ["women", "migrants", "other"]}, sections]}
    service = with_form(form=form, trainer=False)
    result = load(service, f"text,{header},Women,migrants,other,§ 130\na,yes,x,x,x,x\nb,no,,,,\n")
    assert answers(service) == {
        "a": {"hate": "yes", "groups": ["women", "migrants"], "sections": ["§ 130"]},
        "b": {"hate": "no", "groups": [], "sections": []},
    }
    assert "'other'" in told(result)
