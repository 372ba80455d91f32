import json
import random
from dataclasses import replace

import pytest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from cl_engine import EngineError, Example, Learner
from cl_engine.experiment.report import render
from cl_engine.experiment.stream import Stream
from tests.cl_engine.conformance import examples
from tests.cl_engine.experiment.test_runner import carry_out, untimed
from tests.corpus import answered

KINDS = {"topic": "one", "days": "many", "mood": "one"}


def rows(count, seed):
    """In two periods. A quarter get another row's answers, so that no score is perfect."""
    rng, made = random.Random(seed), answered(count, seed=seed, period="a") + answered(count, seed=seed + 1, period="b")
    return [Example(**row | ({"answers": rng.choice(made)["answers"]} if rng.random() < 0.25 else {})) for row in made]


STREAM = Stream(rows(60, 0), rows(30, 2), KINDS)


def test_each_question_is_scored_as_by_scikit_learn_on_the_rows_that_answer_it(tmp_path):
    result, learner = carry_out(tmp_path, STREAM, settings={}), Learner("fast")
    learner.learn(STREAM.train)
    assert list(result["questions"]) == list(KINDS)
    assert result == result["questions"]["topic"] | {"questions": result["questions"]}
    for key, own in result["questions"].items():
        test = [example for example in STREAM.test if key in example.answers]
        said = [each.answers[key].labels for each in learner.predict([example.text for example in test])]
        given = [example.answers[key] if key == "days" else [example.answers[key]] for example in test]
        given, said = map(MultiLabelBinarizer().fit(given).transform, (given, said))
        assert 1 > own["final"]["macro_f1"] == pytest.approx(f1_score(given, said, average="macro"))
        assert own["final"]["accuracy"] == pytest.approx(accuracy_score(given, said))
        assert (own["stream"]["kind"], own["stream"]["test"]) == (KINDS[key], len(test))
        assert [each["name"] for each in own["baselines"]] == ["naive", "cumulative"]
    assert carry_out(tmp_path, STREAM, settings={}) == result  # From the saved runs.


def test_a_stream_of_labels_has_no_questions_and_the_scores_of_a_first_question(tmp_path):
    splits = [[each for each in split if "topic" in each.answers] for split in (STREAM.train, STREAM.test)]
    plain = Stream(*([replace(each, answers=None, label=each.answers["topic"]) for each in split] for split in splits))
    alone, first = (carry_out(tmp_path, stream, settings={}, baselines=False) for stream in (plain, STREAM))
    assert "questions" not in alone and "kind" not in alone["stream"]
    assert untimed(alone["final"]) == untimed(first["final"])


def with_days(answer):
    """`answer` gives a row's answer to `days`."""
    splits = STREAM.train, STREAM.test
    changed = ([replace(row, answers=row.answers | {"days": answer(row)}) for row in split] for split in splits)
    return Stream(*changed, KINDS)


@pytest.mark.parametrize(
    "stream",
    [
        with_days(lambda row: None),
        with_days(lambda row: []),
        with_days(lambda row: row.answers["days"] if row.period == "a" else None),
        with_days(lambda row: row.answers["days"] if row.period == "b" else None),
        Stream(STREAM.train, [], KINDS),
    ],
    ids=["never answered", "always none", "only early", "only late", "no test rows"],
)
def test_awkward_forms_give_a_result_and_a_report(stream, tmp_path):
    result = carry_out(tmp_path, stream, settings={})
    assert ("days" in result["questions"]) == any(row.answers["days"] is not None for row in stream.train)
    assert "NaN" not in json.dumps(result) and "nan" not in render(result, "title").lower()


@pytest.mark.parametrize(
    ("stream", "sweep", "message"),
    [
        (STREAM, {"buffer.balance": ["none", "class"]}, "buffer.balance=class needs exactly one class"),
        (STREAM, {"features": ["encoder"], "model": ["mlp"], "strategy": ["ewc"]}, "strategy=ewc needs exactly one"),
        (replace(STREAM, form=KINDS | {"days": "one"}), {}, "'days' takes one class"),
        (replace(STREAM, form={"topic": "one"}), {}, "answers 'days', but the form asks only topic"),
        (replace(STREAM, form={"colour": "one"} | KINDS), {}, "No training row answers the first question"),
        (Stream(examples(5), [], {"tags": "many"}), {}, "'tags' takes a list"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(stream, sweep, message, tmp_path):
    with pytest.raises(EngineError, match=message):
        carry_out(tmp_path, stream, sweep, settings={})
    assert not list(tmp_path.iterdir())


def test_the_report_has_a_part_for_each_question_and_shows_keys_as_text(browser, tmp_path):
    key = '<img src="x.png">'
    splits = STREAM.train, STREAM.test
    renamed = (
        [replace(row, answers={"topic": row.answers["topic"], key: row.answers["days"]}) for row in split]
        for split in splits
    )
    result = carry_out(tmp_path, Stream(*renamed), settings={})
    (tmp_path / "report.html").write_text(render(result, "A form"), encoding="utf-8")
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto((tmp_path / "report.html").as_uri())
        row = page.locator("table").first.locator("tr", has_text=key).inner_text()
        assert f"{result['questions'][key]['final']['macro_f1']:.3f}" in row and "many" in row
        assert page.locator("h2", has_text="Result").all_inner_texts() == ["topic: Result", f"{key}: Result"]
        assert (page.locator("img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 390)
