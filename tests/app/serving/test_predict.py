import asyncio
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from app.serving.snapshot import Snapshot
from tests.corpus import PROBES, labels
from tests.servers import wait_for


async def post_all(url, bodies, then=None):
    """The responses in order. `then` is called once the first has come."""
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        requests = [asyncio.create_task(client.post("/predict", json=body)) for body in bodies]
        await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
        if then:
            then()
        return await asyncio.gather(*requests)


def in_a_thread(coroutine):
    """Playwright, if a browser test came first, keeps an event loop running in the main thread."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, coroutine).result()


def test_before_anything_is_learned_the_answer_is_empty(start):
    answer = start().post("/predict", json={"text": "roses"}).json()
    assert answer == {"label": None, "confidence": None, "scores": {}, "uncertain": True, "model_version": 0}


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_concurrent_requests_each_get_their_own_answers(start, preset, tiny_encoder):
    service = start(None, preset, {"encoder": tiny_encoder})
    service.label(labels(40))
    service.settled()
    texts = [*PROBES, "roses " * 1000]
    responses = in_a_thread(post_all(service.url, [{"text": text} for text in texts]))
    for response, scores in zip(responses, service.scores(texts), strict=True):
        answer = response.json()
        assert answer["scores"] == pytest.approx(scores, abs=1e-5)
        assert answer["confidence"] == answer["scores"][answer["label"]] == max(answer["scores"].values())
    assert service.scores([]) == []
    assert service.scores(["roses\n"]) == service.scores(["roses"])


def test_the_shortcut_answers_as_the_route_does(start):
    service = start()
    service.label(labels(20))
    service.settled()
    for content in '{"text": "roses"}', r'{"text": "a\u0000 \ud83d", "explain": false}', '{"text": " "}', "{":
        short, routed = (
            service.post("/predict", content=content, headers={"Content-Type": kind})
            for kind in ("application/json", "application/json; charset=utf-8")
        )
        assert (short.status_code, short.json()) == (routed.status_code, routed.json())


def test_an_unsure_answer_is_marked_uncertain(start):
    service = start(settings={"holdout": 0})
    toss_ups = [
        row | {"text": f"unclear {row['id']}"}
        for row in labels(200, ("garden", "garden", "kitchen", "kitchen"), seed=1)
    ]
    service.label([row for pair in zip(labels(200), toss_ups, strict=True) for row in pair])
    service.settled()
    answers = service.post("/predict", json={"texts": ["roses tulips compost", "unclear"]}).json()["predictions"]
    assert [answer["uncertain"] for answer in answers] == [False, True]


def test_overload_is_refused_without_waiting_for_the_model(start, monkeypatch):
    service, release, predict = start(settings={"max_waiting": 4}), threading.Event(), Snapshot.predict
    monkeypatch.setattr(Snapshot, "predict", lambda *arguments: release.wait(30) and predict(*arguments))
    responses = in_a_thread(post_all(service.url, [{"text": "roses " * 1000}] * 20, then=release.set))
    refused = [response for response in responses if response.status_code == 503]
    assert refused
    assert refused[0].headers["Retry-After"]
    assert {response.status_code for response in responses} == {200, 503}


def test_a_bad_request_is_a_4xx_that_names_the_field(start):
    service = start()
    for content, named in [
        ('{"text": ""}', "text is blank"),
        ('{"texts": ["a", " "]}', "texts.1 is blank"),
        ('{"texts": "a"}', "texts"),
        ('{"text": "a", "texts": ["a"]}', "text is not a field"),
        (r'{"text": "\ud83d", "\ud83d": 1}', ""),
        (r'{"text": ["\ud83d"]}', "text"),
        ('{"text": NaN}', "text"),
        ("{}", "text: Field required"),
        ("[]", "JSON object"),
        ("", "JSON object"),
        ('{"text": ', "not valid JSON"),
        ("[" * 100_000, "body"),
        (b"\xff\xfe\xfd", "body"),
    ]:
        response = service.post("/predict", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code in {400, 422}
        assert named in response.json()["detail"]
    assert "Content-Type" in service.post("/predict", data={"text": "a"}).json()["detail"]


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(start):
    service = start(settings={"max_body_bytes": 1000})
    for content in b"x" * 1001, iter([b"x" * 600] * 2):
        response = service.post("/predict", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code == 413
        assert "max_body_bytes" in response.json()["detail"]


def test_a_long_batch_gives_way_to_others_and_stops_when_its_client_has_left(start, monkeypatch):
    service, turns, go_on, predict = start(), [], threading.Semaphore(0), Snapshot.predict

    def in_step(snapshot, texts):
        turns.append(texts[0][0])
        assert go_on.acquire(timeout=30)
        return predict(snapshot, texts)

    def waiting():
        return service.service.predictor._long._open

    monkeypatch.setattr(Snapshot, "predict", in_step)
    leaving = http.client.HTTPConnection(service.url.removeprefix("http://"))
    leaving.request(
        "POST", "/predict", json.dumps({"texts": ["a" * 20_000] * 50}), {"Content-Type": "application/json"}
    )
    wait_for(lambda: turns)
    with ThreadPoolExecutor() as pool:
        other = pool.submit(service.scores, ["b" * 20_000] * 3)
        wait_for(lambda: waiting() == 2)
        go_on.release()
        wait_for(lambda: turns == ["a", "b"])
        leaving.close()
        wait_for(lambda: waiting() == 1)
        go_on.release(60)
        assert len(other.result()) == 3
    assert turns == ["a", "b", "b", "b"]


@pytest.mark.parametrize("text", ["roses", "roses " * 1000], ids=["short", "long"])
def test_with_an_encoder_each_core_answers_a_request(start, tiny_encoder, monkeypatch, text):
    monkeypatch.setattr("app.serving.predictor.computations_at_once", lambda: 3)
    service, all_there = start(None, "balanced", {"encoder": tiny_encoder}), threading.Barrier(3, timeout=30)
    predict = Snapshot.predict
    monkeypatch.setattr(Snapshot, "predict", lambda *arguments: [all_there.wait(), predict(*arguments)][1])
    assert [each.status_code for each in in_a_thread(post_all(service.url, [{"text": text}] * 3))] == [200] * 3
