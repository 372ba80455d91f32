import pytest

from tests.app.adapters.test_label_studio_backend import CREATED, hook
from tests.corpus import DAYS, FORM, MOODS, answered

CASE = f"/labels/label-studio:{CREATED['annotation']['id']}"
DAYS_FIRST = {"questions": [{"key": "days", "kind": "many"}, {"key": "topic", "kind": "one"}]}


def tag(name, choices, choice="single", to="shown"):
    options = "".join(f'<Choice value="{each}"/>' for each in choices)
    return f'<Choices name="{name}" toName="{to}" choice="{choice}">{options}</Choices>'


def view(*tags):
    return f'<View><Text name="shown" value="$comment"/><Text name="reply" value="$reply"/>{"".join(tags)}</View>'


TOPIC, DAY, MOOD = tag("topic", ["Garden", "Kitchen"]), tag("days", DAYS, "multiple"), tag("mood", MOODS)
PROJECT = view(MOOD, DAY, TOPIC, tag("quality", ["good", "bad"]))


def annotate(service, project=PROJECT, fields=None, **ticked):
    result = [{"from_name": name, "type": "choices", "value": {"choices": own}} for name, own in ticked.items()]
    body = CREATED | {
        "action": "ANNOTATION_UPDATED",
        "annotation": CREATED["annotation"] | {"result": result} | (fields or {}),
        "task": {"data": {"comment": "roses"}},
        "project": {"label_config": project},
    }
    [outcome] = hook(service, body)
    return outcome


def answers(service):
    return service.get(CASE).json().get("answers", {})


def preselected(service, text, project=PROJECT):
    body = {"tasks": [{"data": {"comment": text}}], "label_config": project}
    [found] = service.post("/label-studio/predict", json=body).raise_for_status().json()["results"]
    return {each["from_name"]: sorted(each["value"]["choices"]) for each in found["result"]} if found else None


def test_an_annotation_is_one_label_and_its_updates_correct_and_take_back(with_form, database_url):
    service = with_form(database_url, trainer=False)
    everything = {"topic": ["garden"], "days": ["monday", "friday"], "mood": ["glad"], "quality": ["bad"]}
    assert (annotate(service, **everything), annotate(service, **everything)) == ("queued", "duplicate")
    assert answers(service) == {"topic": "garden", "days": ["monday", "friday"], "mood": "glad"}
    assert len(service.get(CASE).json()["history"]) == 1

    assert annotate(service, topic=["garden"]) == "corrected"
    assert answers(service) == {"topic": "garden", "days": []}
    assert annotate(service, days=["sunday"], mood=["glad"]) == "corrected"
    assert answers(service) == {"days": ["sunday"]}
    assert annotate(service, fields={"was_cancelled": True}) == "withdrawn"
    assert (service.get(CASE).json()["status"], answers(service)) == ("withdrawn", {})


@pytest.mark.parametrize("hidden", [["glad"], ["glad", "cross"], ["unheard of"], []])
def test_the_ticks_of_a_question_that_does_not_apply_are_left_out(with_form, hidden):
    service = with_form(trainer=False)
    assert annotate(service, topic=["garden"], mood=["glad"]) == "queued"
    assert annotate(service, topic=["kitchen"], mood=hidden) == "corrected"
    assert answers(service) == {"topic": "kitchen", "days": []}


def test_nothing_ticked_is_none_only_where_the_question_applies(with_form):
    follow_up = {"key": "days", "kind": "many", "when": {"topic": ["garden"]}}
    service = with_form(form={"questions": [FORM["questions"][0], follow_up]}, trainer=False)
    assert annotate(service) == "ignored"
    assert (annotate(service, topic=["Garden"]), answers(service)) == ("queued", {"topic": "garden", "days": []})
    assert (annotate(service, topic=["kitchen"]), answers(service)) == ("corrected", {"topic": "kitchen"})
    assert annotate(service, days=["monday"]) == "withdrawn"


@pytest.mark.parametrize(
    ("ticked", "cause"),
    [
        ({"mood": ["glad", "cross"]}, "a single choice for the question 'mood'"),
        ({"mood": ["bored"]}, "answers.mood 'bored' is not allowed"),
        ({"days": [["week", "monday"]]}, "days is not valid"),
        ({"days": "monday"}, "'days' takes a list"),
    ],
)
def test_an_answer_that_does_not_fit_is_logged_and_ends_the_old_ones(with_form, caplog, ticked, cause):
    service = with_form(trainer=False)
    assert annotate(service, topic=["garden"], mood=["glad"]) == "queued"
    assert (annotate(service, topic=["garden"], **ticked), answers(service)) == ("refused", {})
    assert cause in caplog.text


def test_answers_to_questions_that_the_project_does_not_ask_stay(with_form):
    service, project = with_form(trainer=False), view(TOPIC)
    assert annotate(service, project, topic=["garden"]) == "queued"
    service.label([{"id": CASE.removeprefix("/labels/"), "text": "roses", "answers": {"days": ["monday"]}}])
    assert annotate(service, project, topic=["kitchen"]) == "corrected"
    assert answers(service) == {"topic": "kitchen", "days": ["monday"]}
    assert (annotate(service, project), answers(service)) == ("withdrawn", {"days": ["monday"]})


def test_a_follow_up_without_its_condition_is_logged_and_not_kept(with_form, caplog):
    service = with_form(trainer=False)
    assert annotate(service, view(MOOD), mood=["glad"]) == "ignored"
    assert service.get(CASE).status_code == 404 and "answers no question that applies" in caplog.text


def test_a_former_key_still_maps_and_a_retired_question_keeps_its_answer(with_form):
    service = with_form(trainer=False)
    assert annotate(service, topic=["garden"], mood=["glad"]) == "queued"
    topic, days, mood = FORM["questions"]
    changed = [topic, days | {"key": "weekdays", "was": "days"}, mood | {"retired": True}]
    service.put("/form", json={"questions": changed}).raise_for_status()
    assert annotate(service, topic=["garden"], days=["friday"], mood=["cross"]) == "corrected"
    assert answers(service) == {"topic": "garden", "weekdays": ["friday"], "mood": "glad"}
    both = service.post("/label-studio/setup", json={"schema": view(DAY, tag("Weekdays", DAYS))})
    assert "'days', 'Weekdays' both stand for the question 'weekdays'" in both.json()["detail"]


def test_a_tag_of_another_name_may_ask_the_first_question(with_form):
    verdict, tone = tag("verdict", ["garden"]), tag("tone", ["loud"])
    ticked = {"verdict": ["garden"], "tone": ["loud"], "days": ["monday"]}
    service = with_form(trainer=False)
    assert annotate(service, view(verdict, tag("tone", ["loud"], to="reply"), DAY), **ticked) == "queued"
    assert answers(service) == {"topic": "garden", "days": ["monday"]}
    for project, cause in [
        (view(verdict, tone, DAY), "asks 'verdict', 'tone'"),
        (view(TOPIC, tag("days", DAYS, to="reply")), "'topic', 'days' are about different texts"),
    ]:
        refusal = service.post("/label-studio/setup", json={"schema": project})
        assert refusal.status_code == 422 and cause in refusal.json()["detail"]

    service = with_form(settings={"label_studio_question": "verdict"}, trainer=False)
    assert (annotate(service, view(tone, DAY), **ticked), answers(service)) == ("queued", {"days": ["monday"]})
    assert annotate(service, view(verdict, tone, DAY), **ticked) == "corrected"
    assert answers(service) == {"topic": "garden", "days": ["monday"]}


def test_without_a_form_a_tag_named_label_is_nothing_special(start):
    service = start(settings={"label_studio_question": "topic"}, trainer=False)
    assert annotate(service, view(tag("label", ["a"]), TOPIC), label=["a"], topic=["garden"]) == "queued"
    assert service.get(CASE).json()["label"] == "garden"


def test_each_question_that_applies_is_preselected(with_form):
    service = with_form()
    service.label(answered(200))
    service.settled()
    expected = {"topic": ["Garden"], "days": ["friday", "monday"], "mood": ["cross"]}
    assert preselected(service, "roses tulips compost monday friday dreadful") == expected
    assert preselected(service, "oven butter recipe dreadful") == {"topic": ["Kitchen"]}
    assert len(preselected(service, "roses monday friday", view(tag("days", DAYS)))["days"]) == 1
    assert preselected(service, "roses monday friday", view(tag("days", ["Friday"], "multiple"))) == {
        "days": ["Friday"]
    }


def test_a_first_question_of_the_kind_many_takes_the_multiple_choice(with_form):
    service, project = with_form(form=DAYS_FIRST), view(tag("tone", ["loud"]), tag("tags", DAYS, "multiple"))
    assert (annotate(service, project, tone=["loud"]), answers(service)) == ("queued", {"days": []})
    assert annotate(service, project, tags=["monday", "sunday"]) == "corrected"
    assert answers(service) == {"days": ["monday", "sunday"]}
    service.label([row | {"answers": {"days": row["answers"]["days"]}} for row in answered(198)])
    service.settled()
    assert preselected(service, "roses tulips compost monday friday", project) == {"tags": ["friday", "monday"]}
    assert preselected(service, "oven butter recipe", project) is None
