import pytest

from tests.app.adapters.test_perspective import ANALYZE, TEXT, refusal, request, score
from tests.app.adapters.test_perspective_suggestions import history, stored_texts, suggest
from tests.corpus import DAYS, FORM, answered, labels

TOPIC, _, MOOD = FORM["questions"]
LISTED_DAYS = {"key": "days", "kind": "many", "classes": list(DAYS)}
FOLLOW_UPS = {"questions": [TOPIC, LISTED_DAYS | {"when": {"topic": ["garden"]}}, MOOD]}
ATTRIBUTES = {
    "GARDEN": "garden",
    "CROSS": "mood:cross",
    "MONDAY": "days:monday",
    "FRIDAY": "days:friday",
    "SUNDAY": "days:sunday",
    "WORKDAY": "days:monday,days:friday",
}


def mapped(**attributes):
    return {f"perspective.{name}": classes for name, classes in (ATTRIBUTES | attributes).items()}


TRUSTED = mapped() | {"trust_suggestions": "true", "harmless_class": "kitchen"}


def predicted(service):
    answers = service.post("/predict", json={"text": TEXT}).json()["answers"]
    return {name: value for answer in answers.values() for name, value in answer["scores"].items()}


def answers(service):
    return service.get("/labels/comment:7").json().get("answers", {})


def after(service, **scores):
    suggest(service, **scores).raise_for_status()
    return answers(service)


def test_a_follow_ups_score_includes_the_chance_that_it_applies(with_form):
    more = {"BARE": "Cross", "EITHER": "mood:cross,days:monday", "ANY": "kitchen,mood:cross", "ALL": "glad,cross"}
    service = with_form(form=FOLLOW_UPS, settings=mapped(**more))
    rows = answered(60)
    service.label([row if "mood" in row["answers"] else row | {"answers": {"topic": "kitchen"}} for row in rows])
    service.settled()
    p = predicted(service)
    expected = {
        "GARDEN": p["garden"],
        "CROSS": p["garden"] * p["cross"],
        "BARE": p["garden"] * p["cross"],
        "MONDAY": p["garden"] * p["monday"],
        "WORKDAY": p["garden"] * (1 - (1 - p["monday"]) * (1 - p["friday"])),
        "EITHER": p["garden"] * (1 - p["glad"] * (1 - p["monday"])),
        "ANY": p["kitchen"] + p["garden"] * p["cross"],
        "ALL": p["garden"],
    }
    assert {name: score(service, name) for name in expected} == pytest.approx(expected, rel=1e-5)

    renamed = [*FOLLOW_UPS["questions"][:2], MOOD | {"key": "temper", "was": "mood"}]
    service.put("/form", json={"questions": renamed}).raise_for_status()
    assert score(service, "CROSS") == pytest.approx(expected["CROSS"], rel=1e-5)


def test_scores_follow_a_chain_from_a_first_question_of_the_kind_many(with_form):
    form = {"questions": [LISTED_DAYS, TOPIC | {"when": {"days": ["monday", "friday"]}}, MOOD]}
    service = with_form(form=form, settings=mapped(WEEK=",".join(DAYS)))
    service.label([row for row in answered(100) if {"monday", "friday"} & set(row["answers"]["days"])])
    service.settled()
    p = predicted(service)
    workday = 1 - (1 - p["monday"]) * (1 - p["friday"])
    assert score(service, "WEEK") == pytest.approx(1 - (1 - workday) * (1 - p["sunday"]), rel=1e-5)
    assert score(service, "CROSS") == pytest.approx(workday * p["garden"] * p["cross"], rel=1e-5)


@pytest.mark.parametrize("has_form", [False, True])
def test_a_class_whose_name_looks_like_a_key_and_a_class_keeps_its_meaning(start, with_form, has_form):
    service = (with_form if has_form else start)(settings=mapped())
    service.label([row | {"label": row["label"].replace("garden", "mood:cross")} for row in labels(10)])
    service.settled()
    assert score(service, "CROSS") == pytest.approx(service.scores([TEXT])[0]["mood:cross"])


def test_a_score_that_would_mislead_is_an_error_that_names_the_question(with_form):
    form = {"questions": [*FORM["questions"], {"key": "tone", "kind": "one", "classes": ["cross", "calm"]}]}
    service = with_form(form=form, settings=mapped(TYPO="mod:cross", BARE="cross", GLAD="mood:glad"))
    service.label([row for row in answered(40) if row["answers"].get("mood") != "cross"])
    service.settled()
    for attribute, cause in [
        ("TYPO", "There is no question 'mod'"),
        ("BARE", "The questions 'mood', 'tone' each have a class 'cross'"),
        ("CROSS", "The model has not learned the class 'mood:cross'"),
        ("GLAD", "For the question 'mood' the model has learned only 'glad'"),
    ]:
        assert refusal(service.post(ANALYZE, json=request(attribute))).startswith(f"400 FAILED_PRECONDITION: {cause}")


def test_a_trusted_score_answers_its_question_and_the_condition(with_form, database_url):
    service = with_form(database_url, form=FOLLOW_UPS, settings=TRUSTED, trainer=False)
    assert after(service, CROSS=1) == after(service, GARDEN=1) == {"topic": "garden", "mood": "cross"}
    assert after(service, CROSS=0) == {"topic": "garden", "mood": "glad"}
    assert "contradict each other" in refusal(suggest(service, GARDEN=0, CROSS=1))
    assert after(service, GARDEN=0, CROSS=0, MONDAY=0) == {"topic": "kitchen"}
    assert history(service) == ["garden", "garden", "kitchen"]


def test_a_class_that_no_score_speaks_of_never_becomes_a_no(with_form):
    service = with_form(form=FOLLOW_UPS, settings=TRUSTED, trainer=False)
    assert after(service, MONDAY=1) == after(service, MONDAY=1) == after(service, WORKDAY=1) == {"topic": "garden"}
    assert "whether the comment has 'friday', 'sunday'" in refusal(suggest(service, MONDAY=0))
    assert after(service, WORKDAY=0, SUNDAY=0)["days"] == []
    assert "the answer to the question 'days'" in refusal(suggest(service, WORKDAY=1))
    assert after(service, SUNDAY=1)["days"] == ["sunday"]
    assert after(service, WORKDAY=1, FRIDAY=0)["days"] == after(service, WORKDAY=1)["days"] == ["sunday", "monday"]
    assert after(service, SUNDAY=0)["days"] == ["monday"]

    longer = FOLLOW_UPS["questions"][1] | {"classes": [*DAYS, "holiday"]}
    service.put("/form", json={"questions": [TOPIC, longer, MOOD]}).raise_for_status()
    assert "whether the comment has 'holiday'" in refusal(suggest(service, FRIDAY=1))
    assert after(service, MONDAY=1)["days"] == ["monday"]


def test_a_first_question_of_the_kind_many_needs_a_score_for_each_class(with_form):
    keyed = {name: classes for name, classes in mapped().items() if ":" in classes}
    service = with_form(
        form={"questions": [LISTED_DAYS]}, settings=keyed | {"trust_suggestions": "true"}, trainer=False
    )
    for scores in {"MONDAY": 1}, {"MONDAY": 0}:
        assert "400 INVALID_ARGUMENT: attributeScores do not tell whether" in refusal(suggest(service, **scores))
    assert "There is no question 'mood'" in refusal(suggest(service, CROSS=1))
    assert stored_texts(service) == 0
    assert after(service, MONDAY=1, FRIDAY=1, SUNDAY=0) == {"days": ["monday", "friday"]}
    assert after(service, WORKDAY=0) == {"days": []}


def test_the_harmless_class_of_a_many_question_comes_and_goes_with_the_scores(with_form):
    settings = {"perspective.MONDAY": "monday", "trust_suggestions": "true", "harmless_class": "no day"}
    service = with_form(form={"questions": [{"key": "days", "kind": "many"}]}, settings=settings, trainer=False)
    assert [after(service, MONDAY=value)["days"] for value in (0, 1, 0)] == [["no day"], ["monday"], ["no day"]]


def test_a_low_score_for_a_follow_up_is_harmless_only_for_a_new_case(with_form):
    service = with_form(form=FOLLOW_UPS, settings=TRUSTED, trainer=False)
    assert after(service, MONDAY=0) == {"topic": "kitchen"}
    service.label([{"id": "comment:7", "text": "roses", "answers": {"topic": "garden", "days": ["sunday"]}}])
    assert after(service, MONDAY=0) == {"topic": "garden", "days": ["sunday"]}


def test_a_condition_that_several_answers_meet_is_not_guessed(with_form):
    form = {"questions": [TOPIC, MOOD | {"when": {"topic": ["garden", "music"]}}]}
    service = with_form(form=form, settings=TRUSTED, trainer=False)
    assert "the answer to the question 'topic'" in refusal(suggest(service, CROSS=1))
    assert after(service, CROSS=1, GARDEN=0) == {"topic": "music", "mood": "cross"}
