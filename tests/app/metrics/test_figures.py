import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from sqlalchemy import select

from app.access.roles import LOCAL_USER
from app.database.tables import evaluations
from app.labels.intake import submit
from app.labels.schemas import Label
from app.labels.withdrawal import withdraw_case
from app.metrics import words
from app.metrics.report import Metrics
from app.metrics.transparency import COLUMNS
from tests.app.metrics.test_scores import answers, noisy
from tests.corpus import labels


def csv_rows(service):
    text = service.get("/metrics/transparency.csv").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def figures(row, *columns):
    return [float(row[column] or 0) for column in columns]


def test_pooled_figures_shares_buffer_and_csv_agree_with_scikit_learn_and_plain_counts(start):
    service = start()
    train = [row for place, period in enumerate("abc") for row in noisy(30, period, place, "train")]
    test = [row for place, period in enumerate("abc") for row in noisy(20, period, 10 + place, "test")]
    service.label(train + test)
    metrics, truth, given = service.settled(), [row["label"] for row in test], answers(service, test)

    def flat(nested):
        return {(outer, inner): count for outer, counts in nested.items() for inner, count in counts.items()}

    assert metrics["accuracy"] == pytest.approx(accuracy_score(truth, given))
    assert flat(metrics["confusion"]) == Counter(zip(truth, given, strict=True))
    assert flat(metrics["buffer_contents"]) == Counter((row["period"], row["label"]) for row in train)
    by_period = {period["period"]: period["labels"] for period in metrics["periods"]}
    assert flat(by_period) == Counter((row["period"], row["label"]) for row in train + test)
    names = sorted(set(truth))
    for name, *expected in zip(names, *precision_recall_fscore_support(truth, given, labels=names), strict=True):
        found = metrics["classes"][name]
        assert [found[field] for field in ("precision", "recall", "f1", "support")] == pytest.approx(expected)
        assert found["recall_interval"][0] < found["recall"] < found["recall_interval"][1]
    assert f'replaydesk_class_recall{{class="music"}} {metrics["classes"]["music"]["recall"]}' in (
        service.get("/metrics/prometheus").text
    )

    rows = csv_rows(service)
    assert [row["period"] for row in rows if not row["class"]] == ["a", "b", "c", ""]
    for row in rows:
        pairs = [
            (case["label"], answer)
            for case, answer in zip(test, given, strict=True)
            if row["period"] in {"", case["period"]}
        ]
        if name := row["class"]:
            own, said = ([each == name for each in column] for column in zip(*pairs, strict=True))
            scores = precision_recall_fscore_support(own, said, average="binary", zero_division=0)
            assert figures(row, "held_out", "predicted", "correct") == [sum(own), sum(said), pairs.count((name, name))]
        else:
            own, said = zip(*pairs, strict=True)
            scores = precision_recall_fscore_support(own, said, labels=sorted(set(own)), average="macro")
        expected = [accuracy_score(own, said), *scores[:3]]
        assert figures(row, "accuracy", "precision", "recall", "f1") == pytest.approx(expected, abs=1e-4)
    assert figures(rows[-1], "labels", "model_version") == [150, metrics["latest_version"]]


def test_agreement_counts_first_decisions_by_any_spelling_and_no_imports(start, database_url):
    service = start(database_url)
    shown = [
        row | {"suggested": suggested}
        for row, suggested in zip(
            labels(5, ("garden",)), [" GARDEN", "garden", "kitchen", "no class", None], strict=True
        )
    ]
    service.label([*shown, shown[0] | {"label": "kitchen", "suggested": "garden"}])
    with service.database.writing() as connection:
        blind = [Label(**row) for row in labels(4, seed=1, suggested="kitchen")]
        submit(connection, LOCAL_USER, blind, service.service.settings, blind=True)
    file = "\n".join(map(json.dumps, labels(10, seed=2, suggested="garden")))
    service.post("/import", files={"file": ("old.jsonl", file)}).raise_for_status()

    def agreement():
        return {
            kind: (rate["agreed"], rate["decisions"]) for kind, rate in service.settled(flush=True)["agreement"].items()
        }

    assert agreement() == {"shown": (2, 4), "blind": (2, 4)}
    with service.database.writing() as connection:
        withdraw_case(connection, LOCAL_USER, blind[1].id)  # As the desk's undo does.
    service.label([blind[1].model_dump() | {"label": "garden"}])
    assert agreement() == {"shown": (2, 5), "blind": (1, 3)}


def test_new_words_are_counted_by_period_stored_without_text_and_forgotten_with_an_erasure(start, monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS_PER_PERIOD", 20)
    service = start()
    texts = [("a", "Roses bloom"), ("a", "zinnias"), ("b", "roses, zinnias, new oven"), ("b", "past the limit")]
    service.label([{"id": text, "text": text, "label": "x", "period": period} for period, text in texts])

    def shares():
        return [period["new_word_share"] for period in service.settled(flush=True)["periods"]]

    assert shares() == [None, 0.5]
    with service.database.reading() as connection:
        assert "zinnias" not in json.dumps(connection.scalar(select(evaluations.c.figures)))
    service.delete("/labels/zinnias").raise_for_status()
    assert shares() == [None, 0.75]


def test_following_the_log_gives_the_figures_of_reading_it_afresh(start, database_url):
    service, rows = start(database_url), noisy(45, "a", 0, "train") + noisy(25, "a", 1, "test")
    service.label([row | {"suggested": "garden"} for row in rows] + noisy(7, "b", 2, "train"))
    service.post("/rebuild").raise_for_status()  # It leaves seven labels waiting.
    service.settled()
    for batch in [row | {"label": "music"} for row in rows[40:53]], noisy(30, "b", 3, "test"), noisy(64, "c", 4, None):
        service.label(batch)
        followed = service.settled()
    assert followed["trend"] and followed["bwt_interval"] and followed["agreement"]["shown"]["decisions"] == 70
    service.close()
    with service.database.writing() as connection:
        connection.execute(evaluations.delete())
    afresh = start(database_url).settled()
    assert {**afresh, "trainer": None} == {**followed, "trainer": None}


def test_the_csv_marks_historical_periods_and_runs_no_formula(start):
    service, old = start(), {"occurred_at": "2001-01-01T00:00:00Z", "period": "=old"}
    assert csv_rows(service) == []
    rows = labels(10, **old) + labels(10, seed=1, split="test", **old)
    service.label([row | {"label": f"@{row['label']}"} for row in rows])
    service.settled()
    service.put("/retention", json={"days": 30}).raise_for_status()
    service.post("/retention/run").raise_for_status()
    service.post("/classes/merge", json={"name": "@garden", "into": "@kitchen"}).raise_for_status()
    service.post("/classes/rename", json={"name": "@kitchen", "to": "@garden"}).raise_for_status()
    service.settled()
    assert [(row["period"], row["class"], row["held_out"], row["historical"]) for row in csv_rows(service)] == [
        ("'=old", "'@garden", "5", "yes"),
        ("'=old", "'@garden (merged)", "5", "yes"),
        ("'=old", "", "10", "yes"),
    ]


def test_the_manual_names_every_field_gauge_and_column(start):
    manual = (Path(__file__).parents[3] / "docs" / "metrics.md").read_text()
    schema = Metrics.model_json_schema()
    fields = {name for model in [schema, *schema["$defs"].values()] for name in model["properties"]}
    gauges = re.findall(r"# TYPE replaydesk_(\w+)", start(trainer=False).get("/metrics/prometheus").text)
    assert gauges
    assert [name for name in [*fields, *gauges, *COLUMNS] if f"`{name}`" not in manual] == []
