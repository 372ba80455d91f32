import random

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn.metrics import f1_score, precision_recall_fscore_support

from tests.corpus import labels

CLASSES = {"a": ("garden", "kitchen"), "b": ("railway", "garden"), "c": ("music", "kitchen", "railway")}


def noisy(count, period, seed, split):
    """Some labels are wrong, so that no score is trivially 1."""
    rng, classes = random.Random(seed), CLASSES[period]
    rows = labels(count, classes, seed=seed, period=period, split=split)
    return [row | {"label": rng.choice(classes)} if rng.random() < 0.4 else row for row in rows]


def answers(service, rows):
    return [max(scores, key=scores.get, default=None) for scores in service.scores([row["text"] for row in rows])]


def f1(rows, predicted):
    truth = [row["label"] for row in rows]
    return f1_score(truth, predicted, labels=sorted(set(truth)), average="macro")


def test_scores_agree_with_scikit_learn_and_a_matrix_worked_out_here(start, database_url):
    service = start(database_url, settings={"strategy": "naive"})
    tests = {period: noisy(30, period, 10 + place, "test") for place, period in enumerate(CLASSES)}
    matrix, prequential = [], {}
    for place, period in enumerate(CLASSES):
        rows, first_answers = noisy(30, period, place, "train"), []
        for first in 0, 10, 20:
            first_answers += answers(service, rows[first : first + 10])
            service.label(rows[first : first + 10])
            service.settled()
        scored = [(row, answer) for row, answer in zip(rows, first_answers, strict=True) if answer]
        prequential[period] = f1(*zip(*scored, strict=True))
        service.label(tests[period][:20])
        matrix.append([f1(tests[each], answers(service, tests[each])) for each in list(CLASSES)[: place + 1]])
    service.label([row for rows in tests.values() for row in rows[20:]])  # Late, so that old versions are asked again.
    metrics = service.settled()

    assert metrics["matrix"] == [pytest.approx(row) for row in matrix]
    drops = [max(matrix[0][0], matrix[1][0]) - matrix[2][0], matrix[1][1] - matrix[2][1]]
    assert metrics["forgetting"] == pytest.approx(sum(drops) / 2)
    assert abs(metrics["forgetting"]) > 0.01  # Or a wrong sign would go unnoticed.
    assert metrics["bwt"] == pytest.approx((matrix[2][0] - matrix[0][0] + matrix[2][1] - matrix[1][1]) / 2)
    everything = [row for rows in tests.values() for row in rows]
    assert metrics["macro_f1"] == pytest.approx(f1(everything, answers(service, everything)))
    for period, score, drop in zip(metrics["periods"], matrix[2], [*drops, None], strict=True):
        rows = tests[period["period"]]
        assert (period["f1"], period["forgetting"], period["support"]) == pytest.approx((score, drop, 30))
        assert period["prequential_f1"] == pytest.approx(prequential[period["period"]])
        truth, names = [row["label"] for row in rows], list(period["classes"])
        expected = precision_recall_fscore_support(truth, answers(service, rows), labels=names, zero_division=0)
        for name, *figures in zip(names, *expected, strict=True):
            assert [value or 0 for value in period["classes"][name].values()] == pytest.approx(figures)


def test_an_empty_service_has_null_for_every_score(start):
    metrics = start().metrics()
    assert [metrics[name] for name in ("model_version", "updates", "macro_f1", "forgetting", "bwt")] == [
        0,
        0,
        *[None] * 3,
    ]
    assert (metrics["periods"], metrics["matrix"], metrics["buffer"]) == ([], [], {"size": 0, "capacity": 50_000})


def test_periods_follow_their_first_training_label_and_a_late_one_reopens_none(start):
    service = start()
    service.label(labels(10, seed=1, period="only held out", split="test"))
    service.label(labels(3, seed=2, period="z") + labels(7, seed=3, period="m") + labels(10, seed=4, period="z"))
    metrics = service.settled()
    assert [period["period"] for period in metrics["periods"]] == ["z", "m", "only held out"]
    assert metrics["matrix"] == [[None], [None, None]]
    ends = [each["ends_periods"] for each in service.get("/models").json()["items"]]
    assert ends == [[], ["z"]] or ends == [[], ["z"], []]


def test_a_correction_changes_the_scores_only_when_its_update_comes(start):
    service, held_out = start(), labels(10, seed=1, split="test")
    service.label(labels(40) + held_out)
    assert service.settled()["macro_f1"] == 1
    swapped = [row | {"label": "kitchen" if row["label"] == "garden" else "garden"} for row in held_out]
    service.label(labels(10, seed=2) + swapped[:9])
    assert service.settled()["macro_f1"] == 1
    service.label(swapped[9:])
    assert service.settled()["macro_f1"] == 0


def test_a_sharp_fall_raises_an_alert_that_names_a_version_to_go_back_to(start):
    service = start(settings={"keep_versions": 2})
    service.label(labels(40) + labels(40, seed=1, split="test"))
    good = service.settled()
    assert good["alert"] is None
    wrong = [row | {"label": "garden"} for row in labels(400, ("kitchen",), seed=2, split="train", officer="hasty")]
    for first in range(0, 400, 100):
        service.label(wrong[first : first + 100])
        alert = service.settled()["alert"]
    assert alert["baseline_f1"] - alert["f1"] >= 0.1
    assert "replaydesk_f1_alert 1.0" in service.get("/metrics/prometheus").text
    service.post(f"/models/{alert['baseline_version']}/rollback").raise_for_status()
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    assert service.settled()["alert"] is None


def test_a_scraper_gets_the_prometheus_format_and_other_clients_json(start):
    service, period = start(), 'a "b"\nc\\'
    service.label(labels(10, period=period) + labels(10, seed=1, period=period, split="test"))
    metrics = service.settled()
    assert service.get("/metrics", headers={"Accept": "application/json, text/plain, */*"}).json() == metrics
    for accept in "application/openmetrics-text;version=1.0.0", "text/plain; version=0.0.4":
        text = service.get("/metrics", headers={"Accept": accept}).text
        samples = {family.name: family.samples for family in text_string_to_metric_families(text)}
        assert samples["replaydesk_macro_f1"][0].value == metrics["macro_f1"]
        assert samples["replaydesk_period_f1"][0].labels == {"period": period}
        assert samples["replaydesk_forgetting"] == []
