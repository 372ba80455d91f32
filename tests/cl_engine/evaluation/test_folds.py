from dataclasses import replace

import pytest

from cl_engine import Example, Settings
from cl_engine.evaluation.folds import Folds
from tests.corpus import TOPICS, answered, labels

OTHER = {"garden": "kitchen", "kitchen": "garden"}


def examples(*arguments, **options):
    return [Example(**row) for row in labels(*arguments, **options)]


def flipped(example):
    return replace(example, label=OTHER[example.label])


def judged(learned, held_out=(), settings=None):
    """The verdicts, the most doubtful first."""
    folds = Folds(settings or Settings.of("fast"))
    folds.add(learned)
    folds.add(held_out, held_out=True)
    return sorted((verdict for step in folds.judge() for verdict in step), key=lambda verdict: verdict.probability)


def test_wrong_labels_come_first_with_the_right_answer():
    right = examples(200)
    given = [*map(flipped, right[:6]), *right[6:]]
    verdicts = judged(given)
    assert sorted(each.id for each in verdicts) == sorted(each.id for each in right)
    assert {(each.id, *each.labels) for each in verdicts[:6]} == {(each.id, each.label) for each in right[:6]}
    assert verdicts[5].probability < 0.5 < verdicts[6].probability
    assert judged(given) == verdicts


def test_equal_texts_do_not_vouch_for_each_other():
    wrong = flipped(examples(1, seed=1)[0])
    twins = [replace(wrong, id=f"twin {number}") for number in range(20)]
    assert {each.id for each in judged(examples(200) + twins)[:20]} == {each.id for each in twins}


def test_held_out_examples_are_judged_but_never_learned():
    wrong = list(map(flipped, examples(400, seed=1)))
    verdicts = judged(examples(100), wrong)
    assert {each.id for each in verdicts[:400]} == {each.id for each in wrong}
    assert judged([], wrong) == []


def test_a_new_class_is_judged_only_once_it_has_some_labels():
    old, new = examples(200), examples(20, ["music"], seed=1)
    assert {each.id for each in judged(old + new[:4])} == {each.id for each in old}
    assert len(judged(old + new)) == 220


def test_a_question_with_few_answers_is_not_judged():
    assert judged(examples(30)) == []


def test_each_question_is_judged_apart():
    rows = answered(400)
    forgetful = next(row for row in rows if len(row["answers"]["days"]) == 2)
    days, forgetful["answers"]["days"] = forgetful["answers"]["days"], []
    verdicts = judged([Example(**row) for row in rows])
    assert sorted((each.id, each.question) for each in verdicts) == sorted(
        (row["id"], key) for row in rows for key in row["answers"]
    )
    assert (verdicts[0].id, verdicts[0].question, set(verdicts[0].labels)) == (forgetful["id"], "days", set(days))


def test_an_answer_is_not_blamed_for_a_class_that_was_not_on_offer():
    rows = [Example(row["text"], answers={"days": row["answers"]["days"]}) for row in answered(300)]
    early = Example("roses monday", answers={"days": {"friday": False, "sunday": False}}, id="early")
    late = Example("roses monday", answers={"days": {"friday": False, "sunday": False, "monday": False}}, id="late")
    probabilities = {each.id: each.probability for each in judged(rows, [early, late])}
    assert probabilities["late"] < 0.5 < probabilities["early"]


def test_a_question_whose_answers_are_all_none_raises_no_doubt():
    verdicts = judged([Example(row["text"], answers={"days": []}) for row in labels(100)])
    assert [(each.probability, each.labels) for each in verdicts] == [(1, [])] * 100


@pytest.mark.parametrize("preset", ["thesis-mlp", "thesis-lstm"])
def test_a_costly_preset_is_judged_as_fast_is(preset):
    given = examples(100, list(TOPICS))
    assert judged(given, settings=Settings.of(preset)) == judged(given) != []
