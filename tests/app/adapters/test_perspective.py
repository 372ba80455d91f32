import json

import httplib2
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from tests.corpus import labels
from tests.forked import Server, run
from tests.servers import Client

ANALYZE = "/v1alpha1/comments:analyze"
MAPPING = {"perspective.TOXICITY": "Garden,kitchen", "perspective.INSULT": "kitchen"}
TEXT = "roses and butter on the platform 🌷"


@pytest.fixture
def trained(start):
    service = start(settings=MAPPING | {"perspective.THREAT": "garden,music", "max_body_bytes": 100_000})
    service.label(labels(30, ("garden", "kitchen", "railway")))
    service.settled()
    return service


def request(*attributes, text=TEXT, **fields):
    return {"comment": {"text": text}, "requestedAttributes": {name: {} for name in attributes}, **fields}


def score(service, attribute="TOXICITY"):
    answer = service.post(ANALYZE, json=request(attribute)).raise_for_status().json()
    return answer["attributeScores"][attribute]["summaryScore"]["value"]


def refusal(response):
    error = response.json()["error"]
    assert list(response.json()) == ["error"] and error["code"] == response.status_code
    return f"{error['code']} {error['status']}: {error['message']}"


def googles_client(service, key):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{service.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        http=httplib2.Http(proxy_info=None),
    )


def test_googles_own_client_scores_suggests_and_reads_errors(trained):
    [scores], key = trained.scores([TEXT]), trained.new_key("client")
    with googles_client(trained, key) as client:
        comments = client.comments()
        answer = comments.analyze(body=request("TOXICITY", languages=["de"], clientToken="t")).execute()
        total = {"value": pytest.approx(scores["garden"] + scores["kitchen"]), "type": "PROBABILITY"}
        assert answer == {
            "attributeScores": {
                "TOXICITY": {"summaryScore": total, "spanScores": [{"begin": 0, "end": len(TEXT) + 1, "score": total}]}
            },
            "languages": ["de"],
            "clientToken": "t",
        }
        verdict = {"comment": {"text": TEXT}, "attributeScores": {"TOXICITY": {"summaryScore": {"value": 1}}}}
        assert comments.suggestscore(body=verdict | {"clientToken": "t"}).execute() == {"clientToken": "t"}
        with pytest.raises(HttpError) as raised:
            comments.analyze(body=request("FLIRTATION")).execute()
    assert raised.value.status_code == 400 and "'FLIRTATION' is not mapped" in raised.value.reason
    with pytest.raises(HttpError, match="unknown or revoked"):
        googles_client(trained, "wrong")


def test_thresholds_and_other_ways_to_spell_a_request(trained):
    assert 0 < score(trained, "INSULT") < score(trained) < 1
    between = {"scoreThreshold": (score(trained, "INSULT") + score(trained)) / 2}
    body = {
        "comment": {"text": TEXT, "type": None},
        "requested_attributes": {"TOXICITY": between, "INSULT": between, "FLIRTATION": {}},
        "dropUnsupportedAttributes": True,
        "languages": "en",
        "sessionId": "1",
    }
    answer = trained.post(ANALYZE, content=json.dumps(body)).json()  # Without a Content-Type.
    assert (list(answer["attributeScores"]), answer["languages"]) == (["TOXICITY"], ["en"])
    assert trained.metrics()["labels"]["total"] == 30


def test_a_score_that_would_mislead_is_an_error(start):
    service = start(settings=MAPPING)

    def refused():
        return refusal(service.post(ANALYZE, json=request("TOXICITY")))

    assert refused().startswith("400 FAILED_PRECONDITION: The model has learned nothing yet")
    service.label(labels(10, ("garden", "railway")))
    service.settled()
    assert refused().startswith("400 FAILED_PRECONDITION: The model has not learned the class 'kitchen'")

    service = start(settings=MAPPING)
    service.label(labels(10, ("garden", "kitchen")))
    service.settled()
    assert "no class outside TOXICITY" in refused()


def test_a_mapping_outlives_a_rename_and_counts_merged_classes_once(trained):
    before = score(trained)
    trained.post("/classes/rename", json={"name": "garden", "to": "plants"}).raise_for_status()
    assert score(trained) == pytest.approx(before)
    trained.post("/classes/merge", json={"name": "kitchen", "into": "plants"}).raise_for_status()
    trained.settled()
    assert score(trained) == pytest.approx(trained.scores([TEXT])[0]["plants"])


def test_every_refusal_has_googles_shape(trained):
    invalid = "400 INVALID_ARGUMENT: "
    for body, expected in [
        (request(), invalid + "requestedAttributes"),
        (request("TOXICITY", text=" "), invalid + "comment.text is blank"),
        (request("TOXICITY", text="x" * 20_001), invalid + "comment.text has 20,001 characters"),
        (request("TOXICITY", text="x" * 100_001), invalid + "The request is over 100,000 bytes"),
        (request("TOXICITY", comment={"text": "<b>hi</b>", "type": "HTML"}), invalid + "comment.type"),
        (request("SPAM", dropUnsupportedAttributes=True), invalid + "The attribute 'SPAM'"),
        (request("TOXICITY", "THREAT"), "400 FAILED_PRECONDITION: The model has not learned the class 'music'"),
        (request(requestedAttributes={"INSULT": {"scoreType": "RAW"}}), invalid + "requestedAttributes.INSULT"),
        ([], invalid + "The body must be"),
    ]:
        assert refusal(trained.post(ANALYZE, json=body)).startswith(expected)
    assert refusal(trained.post(ANALYZE, content="{")).startswith(invalid + "The body is not valid JSON")
    assert refusal(trained.get("/v1alpha1/other")).startswith("404 NOT_FOUND")
    assert refusal(trained.post(ANALYZE, headers={"Origin": "https://example.org"})).startswith("403 PERMISSION_DENIED")
    assert trained.post("/predict", json={}).json()["code"] == "missing_field"
    assert trained.post(
        ANALYZE, content=json.dumps(request("INSULT", text="\0\ud800", clientToken="\ud800"))
    ).is_success


def test_googles_ways_to_send_a_key_hold_only_on_its_paths(trained):
    def analyze(**options):
        return trained.post(ANALYZE, json=request("TOXICITY"), **options)

    assert analyze(params={"key": "ignored while there are no keys"}).is_success
    key, monitor = trained.new_key("client"), trained.new_key("monitor")
    assert refusal(analyze()).startswith("401 UNAUTHENTICATED")
    assert refusal(analyze(params={"key": "wrong"})).startswith("401 UNAUTHENTICATED")
    assert refusal(analyze(params={"key": monitor})).startswith("403 PERMISSION_DENIED")
    assert analyze(auth=("user", key)).status_code == 401
    for way in {"params": {"key": key}}, {"headers": {"X-Goog-Api-Key": key}}:
        assert analyze(**way).is_success
        assert trained.post("/predict", json={"text": TEXT}, **way).status_code == 401
        assert trained.get("/label-studio/health", **way).status_code == 401
    with Client(trained.url, key) as client:
        assert score(client) > 0


def test_a_real_servers_log_holds_neither_the_key_nor_the_comment(tmp_path):
    key = run("keys", "create", "--data-dir", tmp_path, "--role=client", "--name=coral").stdout.strip()
    flags = "--data-dir", tmp_path, "--preset=fast", "--set=perspective.TOXICITY=garden"
    with Server(tmp_path / "log", *flags) as server:
        for sent, status in (key, 400), (key + "x", 401):
            assert server.client.post(ANALYZE, params={"key": sent}, json=request("TOXICITY")).status_code == status
        server.stop()
    log = server.log.read_text()
    assert "Serving on" in log and key not in log and TEXT not in log


def test_discovery_keeps_clients_on_https_behind_a_proxy(start):
    document = start().get("/$discovery/rest", headers={"Host": "localhost", "X-Forwarded-Proto": "https"}).json()
    assert document["rootUrl"] == "https://localhost/"
