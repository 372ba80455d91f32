import json

import pytest
from sqlalchemy import func, select

from app.database.tables import texts
from app.errors import Invalid
from app.settings import ServiceSettings, validated

MAPPING = {"perspective.TOXICITY": "garden,kitchen", "perspective.INSULT": "kitchen"}
TRUSTED = MAPPING | {"trust_suggestions": "true", "harmless_class": "railway"}
ADDRESS = "https://example.org/story?commentID=7"


def suggest(service, text="roses", key="any", fields=None, **scores):
    """With the fields that Coral sends."""
    body = {
        "comment": {"text": text},
        "context": {"entries": [{"text": json.dumps({"url": ADDRESS, "Coral_comment_id": "7"})}]},
        "attributeScores": {name: {"summaryScore": {"value": value}} for name, value in scores.items()},
        "languages": ["de"],
        "communityId": "Coral:https://example.org/",
        "clientToken": "comment:7",
    }
    return service.post("/v1alpha1/comments:suggestscore", params={"key": key}, json=body | (fields or {}))


def at_the_desk(service):
    return service.post("/desk/next", json={"tab": "one"}).raise_for_status().json()["report"]


def history(service):
    return [step["label"] for step in service.get("/labels/comment:7").json()["history"]]


def stored_texts(service):
    with service.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(texts))


def test_a_suggestion_waits_for_an_officer_whose_decision_stands(start, database_url):
    service = start(database_url, settings=MAPPING, trainer=False)
    assert suggest(service, TOXICITY=1).json() == {"clientToken": "comment:7"}
    assert service.get("/labels").json()["total"] == 0
    assert at_the_desk(service)["link"] == f"TOXICITY = 1 · {ADDRESS}"

    assert suggest(service, TOXICITY=0).is_success
    report = at_the_desk(service)
    assert (report["text"], report["link"]) == ("roses", f"TOXICITY = 0 · {ADDRESS}")
    service.post("/desk/decide", json={"tab": "one", "number": report["number"], "event": 0, "label": "railway"})

    assert suggest(service, TOXICITY=1).is_success
    assert (history(service), at_the_desk(service)) == (["railway"], None)


def test_a_trusted_suggestion_is_a_label_and_a_second_thought_a_correction(start, database_url):
    service = start(database_url, settings=TRUSTED, trainer=False)
    for value in 1, 1, 0:
        assert suggest(service, TOXICITY=value).is_success
    assert (history(service), at_the_desk(service)) == (["garden", "railway"], None)


def test_a_trusted_suggestion_keeps_a_more_exact_label(start):
    service = start(settings=TRUSTED, trainer=False)
    service.label([{"id": "comment:7", "text": "roses", "label": "Kitchen"}])
    assert suggest(service, TOXICITY=0.9).is_success
    assert history(service) == ["Kitchen"]


def test_several_attributes_narrow_the_class_down(start):
    service = start(settings=TRUSTED, trainer=False)
    assert suggest(service, TOXICITY=1, INSULT=1).is_success
    assert suggest(service, TOXICITY=1, INSULT=0).is_success
    assert "fit no single class" in suggest(service, TOXICITY=0, INSULT=1).json()["error"]["message"]
    assert history(service) == ["kitchen", "garden"]


def test_trust_closes_a_report_that_was_waiting(start, sqlite_url):
    assert suggest(start(sqlite_url, settings=MAPPING, trainer=False), TOXICITY=1).is_success
    service = start(sqlite_url, settings=TRUSTED, trainer=False)
    assert suggest(service, TOXICITY=0).is_success
    assert (history(service), at_the_desk(service)) == (["railway"], None)


def test_only_a_key_that_may_label_is_trusted(start):
    wary, trusting = start(settings=MAPPING, trainer=False), start(settings=TRUSTED, trainer=False)
    assert suggest(wary, key=wary.new_key("client"), TOXICITY=1).is_success
    assert suggest(trusting, key=trusting.new_key("client"), TOXICITY=1).status_code == 403
    assert stored_texts(trusting) == 0
    key = trusting.new_key("system", "coral")
    assert suggest(trusting, key=key, TOXICITY=1).is_success
    assert trusting.get("/labels/comment:7", headers={"Authorization": f"Bearer {key}"}).json()["officer"] == "coral"


@pytest.mark.parametrize("settings", [MAPPING, TRUSTED], ids=["wary", "trusting"])
def test_what_is_refused_or_not_to_be_stored_leaves_nothing(start, settings):
    service = start(settings=settings, trainer=False)
    assert suggest(service, fields={"doNotStore": True}, TOXICITY=1).is_success
    for response, cause in [
        (suggest(service, SPAM=1), "'SPAM' is not mapped"),
        (suggest(service, TOXICITY=2), "summaryScore.value"),
        (suggest(service), "attributeScores"),
        (suggest(service, fields={"attributeScores": {"TOXICITY": {}}}), "summaryScore or spanScores"),
        (suggest(service, fields={"languages": [1] * 1001}, TOXICITY=1), "at most 1,000 entries"),
    ]:
        assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert stored_texts(service) == 0

    assert suggest(service, fields={"context": {"entries": [{"text": "An article."}]}}, TOXICITY=1).is_success
    service.delete("/labels/comment:7" if settings is TRUSTED else "/reports/comment:7").raise_for_status()
    assert "was erased" in suggest(service, TOXICITY=1).json()["error"]["message"]
    assert stored_texts(service) == 0


@pytest.mark.parametrize("token", ["visit", "x" * 101], ids=["short", "long"])
@pytest.mark.parametrize("settings", [MAPPING, TRUSTED], ids=["wary", "trusting"])
def test_one_token_may_bring_several_comments_and_each_is_kept_once(start, settings, token):
    service, listing = start(settings=settings, trainer=False), "/labels" if settings is TRUSTED else "/reports"
    for text in "roses", "oven", "roses", "oven":
        assert suggest(service, text, fields={"clientToken": token}, TOXICITY=1).json() == {"clientToken": token}
    first, second = service.get(listing).json()["items"]
    assert (first["text"], second["text"]) == ("roses", "oven")
    service.delete(f"{listing}/{second['id']}").raise_for_status()
    assert "was erased" in suggest(service, "oven", fields={"clientToken": token}, TOXICITY=1).text


@pytest.mark.parametrize(
    ("scores", "label"),
    [
        ({"summaryScore": {}}, "railway"),
        ({"spanScores": [{"end": 2, "score": {}}, {"begin": 2, "end": 5, "score": {"value": 1}}]}, "garden"),
    ],
)
def test_a_zero_may_be_left_out_and_spans_stand_in_for_the_summary(start, scores, label):
    service = start(settings=TRUSTED, trainer=False)
    assert suggest(service, fields={"attributeScores": {"TOXICITY": scores}}).is_success
    assert history(service) == [label]


@pytest.mark.parametrize("harmless", ["", "Garden"])
def test_trust_needs_a_class_for_low_scores(harmless):
    values = {"perspective": {"TOXICITY": "garden"}, "trust_suggestions": "true", "harmless_class": harmless}
    with pytest.raises(Invalid, match="also set harmless_class"):
        validated(ServiceSettings, values)
