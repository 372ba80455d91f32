"""Export, then import into another service, gives back every answer."""

import random

import pytest

from app.text import name_key
from tests.app.files.loading import load, stored

KEYS = ["label", "Text", "id", "date", "comment", "answers", "answer", "cats", "a_b", "a-b", "2", "_", "größe", "none"]
NAMES = [
    *("none", "keine", "null", "[]", '["a"]', "{a}", "a", "b", "a, b", "a;b", "a|b", "a#b", '"a"', "it's", "'", "\\"),
    *("=1+1", "'=1", "+1", "-", "@a", "#N/A", "1", "1.0", "0.5", "007", "true", "x", "_x000D_", "a\nb", "§ 130", "🙂"),
]


def some_form(rng):
    """Its questions may depend on the first, or list their classes. Each comes with the names that it is given."""
    questions, names = [], {}
    for key in rng.sample(KEYS, 6):
        names[key] = list({name_key(name): name for name in rng.sample(NAMES, 6)}.values())
        question = {"key": key, "kind": rng.choice(["one", "many"])}
        if rng.random() < 0.5:
            question["classes"] = names[key]
        if questions and rng.random() < 0.3:
            question["when"] = {questions[0]["key"]: names[questions[0]["key"]][:3]}
        questions.append(question)
    return questions, names


def some_answers(rng, questions, names):
    answers, chosen = {}, {}
    for question in questions:
        key, when = question["key"], question.get("when", {})
        if rng.random() < 0.8 and all(set(wanted) & set(chosen.get(other, ())) for other, wanted in when.items()):
            chosen[key] = rng.sample(names[key], rng.randrange(4) if question["kind"] == "many" else 1)
            answers[key] = chosen[key] if question["kind"] == "many" else chosen[key][0]
    return answers


@pytest.mark.parametrize("seed", range(6))
def test_every_answer_comes_back_in_every_format(with_form, seed):
    rng = random.Random(seed)
    questions, names = some_form(rng)
    source = with_form(form={"questions": questions}, trainer=False)
    given = [answers for _ in range(40) if (answers := some_answers(rng, questions, names))]
    items = [{"id": str(at), "text": f"text {at}", "answers": answers} for at, answers in enumerate(given)]
    source.post("/label", json={"items": items}).raise_for_status()
    early = {suffix: source.get("/export", params={"format": suffix}).content for suffix in ("jsonl", "csv", "xlsx")}

    questions[1]["retired"] = True
    questions[2] |= {"key": "renamed", "was": questions[2]["key"]}
    source.put("/form", json={"questions": questions}).raise_for_status()
    wanted = sorted(stored(source, "id", "answers"))
    assert len(wanted) == len(given)
    for suffix, before_renaming in early.items():
        target = with_form(form={"questions": questions}, trainer=False)
        exports = [before_renaming, source.get("/export", params={"format": suffix}).content]
        rng.shuffle(exports)
        load(target, exports[0], f"labels.{suffix}")
        assert sorted(stored(target, "id", "answers")) == wanted
        assert load(target, exports[1], f"labels.{suffix}").known == len(given)
        assert load(source, exports[1], f"labels.{suffix}").known == len(given)
