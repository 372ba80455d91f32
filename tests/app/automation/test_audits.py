"""Audits and appeals: how they reach the desk, and what they count for."""

import random

import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from app.access.roles import COMMAND_LINE
from app.labels.intake import submit
from app.labels.schemas import Decided
from tests.app.automation.office import NO_AUDITS, choose, hard, outcome, report, state, swapped, taught
from tests.app.metrics.test_figures import csv_rows, figures
from tests.app.metrics.test_scores import answers
from tests.corpus import labels
from tests.servers import wait_for


def take(service, **fields):
    return service.post("/desk/next", json={"tab": "tab", **fields}).raise_for_status().json()["report"]


def decide(service, shown, label):
    body = {"tab": "tab", "number": shown["number"], "event": shown["event"], "label": label}
    service.post("/desk/decide", json=body).raise_for_status()


def audits_among(service, rows):
    """Of reports that are all sure."""
    return [row for row, receipt in zip(rows, report(service, rows), strict=True) if receipt["status"] == "queued"]


def test_audits_are_a_random_share_that_looks_like_any_queued_report(start):
    service = taught(start())
    choose(service, 0.25)
    random.seed(0)
    audits = audits_among(service, labels(400, seed=1))
    found = state(service)
    assert 0.18 < found["waiting_audits"] / (found["waiting_audits"] + found["recent"]["automatic"]) < 0.32
    report(service, [{"id": "plain", "text": "blorvik"}])
    audit, plain = (outcome(service, id) | {"id": 0, "received_at": 0} for id in (audits[0]["id"], "plain"))
    assert audit == plain
    assert all(each.keys().isdisjoint({"label", "confidence"}) for each in service.get("/reports").json()["items"])


@pytest.mark.parametrize("order", ["oldest", "uncertain", "likely"])
def test_audits_come_blind_in_every_order_and_stay_out_of_agreement(start, order):
    service = taught(start(settings={"blind_share": 0}))
    report(service, hard(40, seed=1) + labels(40, ("kitchen",), seed=2), automate=False)
    choose(service, 1)
    report(service, labels(2, ("garden",), seed=3))
    wait_for(lambda: len(service.service.ranking) == 82)
    random.seed(0)
    audits = []
    for _ in range(12):
        shown = take(service, order=order, label="kitchen")
        decide(service, shown, "garden")
        assert shown["blind"] == (shown["suggestion"] is None) == shown["id"].startswith("3-")
        assert not shown["appealed"]
        audits += [shown["id"]] * shown["blind"]
    assert audits == ["3-0", "3-1"]
    agreement = service.settled(flush=True)["agreement"]
    assert (agreement["shown"]["decisions"], agreement["blind"]["decisions"]) == (10, 0)


def test_an_appeal_goes_to_the_desk_and_counts_apart(start, database_url):
    service = taught(start(database_url))
    choose(service)
    upheld, reversed_by_desk, reversed_by_label, _ = rows = labels(4, ("garden",), seed=1)
    report(service, rows)
    for row in upheld, upheld, reversed_by_desk:
        appealed = service.post(f"/reports/{row['id']}/review")
        assert (appealed.status_code, appealed.json()["status"], appealed.json()["label"]) == (202, "queued", None)
    assert [each["subject"] for each in service.get("/audit").json()["items"] if each["action"] == "appealed"] == [
        "1-1",
        "1-0",
    ]
    for label in "garden", "kitchen":
        shown = take(service)
        assert (shown["appealed"], shown["suggestion"]) == (True, None)
        decide(service, shown, label)
    service.label(swapped([reversed_by_label]))

    found = outcome(service, reversed_by_label["id"])
    assert (found["status"], found["label"], found["automatic"]["label"]) == ("decided", "kitchen", "garden")
    assert found["automatic"]["appealed_at"]
    assert service.post("/reports/1-2/review").json() == found
    counts = {"automatic": 4, "appeals": 3, "reversals": 2, "audits": 0, "precision": None}
    assert counts.items() <= state(service)["recent"].items()
    assert service.settled(flush=True)["agreement"]["blind"]["decisions"] == 0


def test_only_an_answer_to_the_first_question_ends_an_automatic_decision_or_an_audit(with_form, database_url):
    service = taught(with_form(database_url))
    automatic, audit = rows = labels(2, seed=1)
    for row, share in zip(rows, (NO_AUDITS, 1), strict=True):
        choose(service, share)
        report(service, [row])
    further = [{"id": row["id"], "text": row["text"], "answers": {"days": ["friday"]}} for row in rows]
    shown = take(service)
    at_the_desk = {"tab": "tab", "number": shown["number"], "event": shown["event"], "answers": {"days": ["friday"]}}
    for path, body in ("/label", further[0]), ("/label", further[1]), ("/desk/decide", at_the_desk):
        assert service.post(path, json=body).json()["code"] == "first_answer_needed"
    assert [outcome(service, row["id"])["status"] for row in rows] == ["automatic", "queued"]

    decide(service, shown, audit["label"])
    service.label(swapped([automatic]) + further)
    assert [outcome(service, row["id"])["answers"] for row in rows] == [{"topic": "kitchen", "days": ["friday"]}] * 2
    assert [service.get(f"/labels/{row['id']}").json()["review_weight"] for row in rows] == [0, 1]
    assert {"appeals": 1, "reversals": 1, "audits": 1}.items() <= state(service)["recent"].items()


def test_the_trend_and_the_calibration_do_not_fall_when_only_hard_cases_and_audits_are_left(start):
    def after_automation(weight):
        """Half of the reports are easy, and a tenth of those are reviewed."""
        service, rows = start(), labels(300) + hard(300)
        later = [row | {"review_weight": weight} for row in labels(55, seed=1)] + hard(550, seed=1)
        with service.database.writing() as connection:
            for part in rows, later:
                shuffled = [Decided(**row, split="train") for row in random.Random(0).sample(part, len(part))]
                submit(connection, COMMAND_LINE, shuffled, service.service.settings)
        return service.settled()["trend"]["verdict"], service.scores([row["text"] for row in later[:5]])

    (weighted, scores), (unweighted, other_scores) = after_automation(10), after_automation(None)
    assert (weighted, unweighted) == ("steady", "worse")
    assert scores != other_scores


def test_appeals_change_no_score_and_no_threshold(start):
    service = taught(start())
    before, metrics = choose(service), service.metrics()
    rows = labels(20, seed=1)
    report(service, rows)
    service.label([row | {"split": "test"} for row in swapped(rows[:10])])
    assert service.settled()["macro_f1"] == metrics["macro_f1"]
    service.label([row | {"split": "train"} for row in swapped(rows[10:])])
    assert service.settled()["learning_curve"] == metrics["learning_curve"]
    assert [each["threshold"] for each in state(service)["classes"].values()] == [
        each["threshold"] for each in before["classes"].values()
    ]


def test_scores_the_comparison_and_the_csv_weigh_audits_as_scikit_learn_does(start, database_url):
    service = taught(start(database_url), split="train")
    choose(service, 0.3)
    random.seed(0)
    audits, others = audits_among(service, labels(200, seed=1)), hard(40, seed=1)
    said = [row["label"] for row in audits]
    audits = swapped(audits[:3]) + audits[3:]
    rows, weights = audits + others, [1 / 0.3] * len(audits) + [1] * len(others)
    service.label([row | {"split": "test"} for row in rows])
    metrics, truth, given = service.settled(flush=True), [row["label"] for row in rows], answers(service, rows)

    expected = f1_score(truth, given, average="macro", sample_weight=weights)
    assert abs(expected - f1_score(truth, given, average="macro")) > 0.03
    assert [metrics["macro_f1"], metrics["periods"][0]["f1"], metrics["matrix"][0][0]] == pytest.approx([expected] * 3)
    assert metrics["periods"][0]["support"] == sum(each["support"] for each in metrics["classes"].values()) == len(rows)
    garden = {"pos_label": "garden", "sample_weight": weights}
    scores = [precision_score(truth, given, **garden), recall_score(truth, given, **garden)]
    assert [metrics["classes"]["garden"][field] for field in ("precision", "recall")] == pytest.approx(scores)

    by_class = {row["class"]: row for row in csv_rows(service) if not row["period"]}
    assert figures(by_class["garden"], "precision", "recall") == pytest.approx(scores, abs=1e-4)
    audited, right = truth[: len(audits)], 1 - 3 / len(audits)
    columns = "f1", "automatic", "audits", "automatic_precision"
    assert figures(by_class[""], *columns) == pytest.approx([expected, 200 - len(audits), len(audits), right], abs=1e-4)
    assert figures(by_class["garden"], "automatic_precision", "automatic_recall") == pytest.approx(
        [score(audited, said, pos_label="garden") for score in (precision_score, recall_score)], abs=1e-4
    )
    recent = state(service)["recent"]
    assert recent["precision_interval"][0] < recent["precision"] == pytest.approx(right)

    service.order_candidate()
    service.compared()
    service.settled(flush=True)  # So that the candidate has reached the last few labels too.
    assert service.compared()["active_f1"] == pytest.approx(expected)


def test_a_class_that_is_not_automatic_has_no_automatic_scores(start):
    service = taught(start())
    choose(service, 1, {"garden": 0.9})
    report(service, audits := labels(10, ("garden",), seed=1))
    service.label(swapped(audits[:1]) + audits[1:])
    columns = "automatic_accuracy", "automatic_precision", "automatic_recall"
    by_class = {row["class"]: [row[name] for name in columns] for row in csv_rows(service) if not row["period"]}
    assert by_class == {"garden": ["0.9", "0.9", "1.0"], "kitchen": ["", "", ""], "": ["0.9", "0.9", "1.0"]}


def test_an_office_without_automatic_decisions_gets_the_csv_that_it_had(start):
    service = taught(start(), 120)
    choose(service)
    assert list(csv_rows(service)[0])[-1] == "model_version"
