import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from sqlalchemy import func, select

from app.database.tables import texts, vectors
from app.erasure.erasing import erase_cases
from app.serving import explanation, similar, sketches
from cl_engine.features.text import TextFeaturizer
from tests.corpus import labels
from tests.servers import Client, wait_for

pytest_plugins = ["tests.embeddings"]


def explain(client, text):
    return client.post("/predict", json={"text": text, "explain": True}).raise_for_status().json()


def similar_ids(client, text):
    return [case["id"] for case in explain(client, text)["similar"]]


def snapshot_of(service):
    service.label(labels(100))
    service.settled()
    return service.service.serving.snapshot


@pytest.mark.parametrize("preset", ["fast", "balanced", "thesis-mlp", "thesis-lstm"])
def test_the_telling_word_comes_first_for_every_preset(start, preset, request):
    if preset.startswith("thesis"):
        settings = {"embeddings": request.getfixturevalue("tiny_embeddings"), "mlp.rate": 0.02, "lstm.rate": 0.02}
    else:
        settings = {"encoder": request.getfixturevalue("tiny_encoder")}
    service = start(None, preset, settings)
    snapshot_of(service)
    text = "🙂 today „Tulips“, really tulips! maybe"
    answer = explain(service, text)
    assert answer["label"] == "garden" and answer["scores"] == pytest.approx(service.scores([text])[0], abs=1e-5)
    first = answer["words"][0]
    assert first["word"] == "Tulips" and first["weight"] > 0
    assert [text[start:end] for start, end in first["spans"]] == ["Tulips", "tulips"]


def test_a_word_against_the_label_has_a_negative_weight(start):
    _, words = explanation.suggest(snapshot_of(start()), "roses tulips compost saucepan")
    assert [word.word for word in words["label"] if word.weight < 0] == ["saucepan"]


@pytest.mark.parametrize("padding", [" ".join(f"x{number}" for number in range(1700)), "x " * 4900, "x" * 9800])
def test_a_long_text_costs_a_bounded_number_of_readings(start, padding, monkeypatch):
    snapshot, read, assemble = snapshot_of(start()), [], TextFeaturizer.assemble

    def counted(self, batch, vectors):
        read.extend(map(len, batch) if threading.current_thread() is threading.main_thread() else [])
        return assemble(self, batch, vectors)

    monkeypatch.setattr(TextFeaturizer, "assemble", counted)
    prediction, words = explanation.suggest(snapshot, f"{padding} tulips compost orchard {padding.replace('x', 'z')}")
    assert prediction["label"].label == "garden" and words["label"][0].word in {"tulips", "compost", "orchard"}
    assert sum(read) < 400_000


def test_other_cases_are_as_the_database_has_them_now(start, database_url):
    service = start(database_url)
    text = "the night express to Vienna left an hour late"
    assert explain(service, text) | {"words": [], "similar": [], "same_text": []} == explain(service, text)
    near = [{"id": "near", "text": text.replace("Vienna", "Prague")}, {"id": "far", "text": "an express to Vienna"}]
    same = [{"id": f"same {number}", "text": text} for number in range(3)]
    service.label([*labels(200), *(row | {"label": "railway"} for row in near + same)])
    wait_for(lambda: similar_ids(service, text) == ["near", "far"])

    service.label([near[0] | {"label": "garden"}, same[0] | {"label": "garden"}])
    answer = explain(service, text)
    assert answer["similar"][0]["label"] == "garden"
    assert [(each["label"], each["cases"]) for each in answer["same_text"]] == [("garden", 1), ("railway", 2)]
    service.delete("/labels/near").raise_for_status()
    assert similar_ids(service, text) == ["far"]


def test_withdrawn_and_erased_labels_do_not_crowd_out_the_rest(start):
    service = start(trainer=False)
    text = "the night express to Vienna left an hour late"
    crowd = [{"id": f"c{n}", "text": f"{text} {n}", "label": "railway", "officer": "ann"} for n in range(100)]
    service.label([*crowd, {"id": "far", "text": "the express to Vienna left", "label": "railway"}])
    wait_for(lambda: len(similar_ids(service, text)) == 3)
    service.post("/withdrawals", json={"officer": "ann"}).raise_for_status()
    wait_for(lambda: similar_ids(service, text) == ["far"])
    service.label(crowd)
    wait_for(lambda: len(similar_ids(service, text)) == 3)
    with service.database.writing() as connection:
        erase_cases(connection, range(1, 101))
    wait_for(lambda: similar_ids(service, text) == ["far"])


def test_past_its_capacity_the_index_keeps_the_newest(start, monkeypatch):
    monkeypatch.setattr(similar, "CAPACITY", 70)
    monkeypatch.setattr(sketches, "SEGMENT", 30)
    service, rows = start(trainer=False), labels(200)
    service.label(rows)
    wait_for(lambda: similar_ids(service, rows[-1]["text"] + "!")[:1] == [rows[-1]["id"]])
    assert rows[0]["id"] not in similar_ids(service, rows[0]["text"] + "!")


def test_a_start_reads_back_only_as_far_as_the_texts_that_are_kept(start, database_url, monkeypatch):
    monkeypatch.setattr(similar, "CAPACITY", 20)
    service, rows = start(database_url, trainer=False), labels(50)
    copies = [rows[-1] | {"id": f"copy {number}"} for number in range(30)]
    service.label([*rows, *copies])
    service.delete(f"/labels/{rows[40]['id']}").raise_for_status()
    index = similar.SimilarTexts(service.database)
    while index.follow():
        pass
    with service.database.reading() as connection:
        found = {text for row in rows for _, text, _ in index.nearest(connection, row["text"] + "!", 1)}
    assert found == {row["text"] for row in rows[29:40] + rows[41:]}


def test_a_client_gets_words_but_no_cases_and_nothing_is_stored(start, tiny_encoder):
    service = start(None, "balanced", {"encoder": tiny_encoder})
    snapshot_of(service)
    client = Client(service.url, service.new_key("client"))
    batch = [labels(1)[0]["text"], "a new oven"]
    answers = client.post("/predict", json={"texts": batch, "explain": True}).json()["predictions"]
    assert [(bool(each["words"]), each["similar"], each["same_text"]) for each in answers] == [(True, None, None)] * 2
    assert "words" not in client.post("/predict", json={"text": "roses"}).json()
    assert client.post("/predict", json={"texts": ["a"] * 101, "explain": True}).status_code == 422
    with service.database.reading() as connection:
        assert [connection.scalar(select(func.count()).select_from(table)) for table in (texts, vectors)] == [100, 100]


def test_without_the_database_the_words_still_come(start, postgres):
    service = start(postgres.new_database())
    snapshot_of(service)
    postgres.stop()
    try:
        answer = explain(service, "roses today")
    finally:
        postgres.start()
    assert answer["words"][0]["word"] == "roses" and answer["similar"] is None


def test_too_many_explanations_are_refused_and_hold_up_no_prediction(start, monkeypatch):
    service, go_on, suggest = start(settings={"max_waiting": 2}), threading.Event(), explanation.suggest
    monkeypatch.setattr(explanation, "suggest", lambda *arguments: go_on.wait(60) and suggest(*arguments))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(service.post, "/predict", json={"text": "a", "explain": True}) for _ in range(4)]
        refused = next(as_completed(calls)).result()
        plain = service.post("/predict", json={"text": "a"})
        go_on.set()
    assert (refused.status_code, plain.status_code) == (503, 200)
    assert sorted(call.result().status_code for call in calls) == [200, 200, 200, 503]
