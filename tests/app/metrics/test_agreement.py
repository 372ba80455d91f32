import pytest

from app.metrics import agreement as measuring
from tests.app.metrics.judging import DRAW_ALL, agreement, judge, judged_twice
from tests.corpus import answered, labels
from tests.opinions import germs_cases, hamming, import_germs, nltk_alpha

THREE = "garden", "kitchen", "railway"
DIFFERING = {0: "kitchen", 3: "kitchen", 1: "garden", 2: "garden"}


def test_alpha_on_the_germs_file_is_nltks(start, shared):
    service, cases = start(trainer=False), germs_cases(shared)
    import_germs(service, shared)
    found = agreement(service)
    assert (found["cases"], found["opinions"], found["reading"]) == (5998, 29170, "low")
    assert found["alpha"] == pytest.approx(nltk_alpha(cases), abs=1e-9)


def test_an_office_without_opinions_has_no_figures(start):
    service = start(trainer=False)
    service.label(labels(5))
    found = agreement(service)
    assert (found["cases"], found["alpha"], found["reading"], found["classes"]) == (0, None, None, {})
    assert service.get("/agreement?question=other").json()["code"] == "unknown_question"


def test_figures_follow_settling_merging_erasing_and_withdrawing(start, database_url):
    service = start(database_url, settings=DRAW_ALL, trainer=False)
    cases = judged_twice(service, labels(24, THREE), DIFFERING)
    service.label(labels(2, seed=1))
    found = agreement(service)
    assert found["alpha"] == pytest.approx(nltk_alpha(cases))
    assert found["alpha_interval"][0] < found["alpha"] < found["alpha_interval"][1]
    assert found["classes"]["railway"] == {"f1": pytest.approx(14 / 15), "cases": 8}
    assert found["confused"] == [
        {"classes": ["garden", "kitchen"], "cases": 3},
        {"classes": ["garden", "railway"], "cases": 1},
    ]
    assert found["reviews"] == {"waiting": 2, "conflicts": 4, "settled": 0}
    assert "-officer" not in str(found)

    service.post("/labels/0-0/settle", json={"label": "kitchen"}).raise_for_status()
    assert agreement(service) == found | {"reviews": {"waiting": 2, "conflicts": 3, "settled": 1}}

    service.delete("/labels/0-0").raise_for_status()
    assert agreement(service)["alpha"] == pytest.approx(nltk_alpha(cases[1:]))

    service.post("/classes/merge", json={"name": "kitchen", "into": "garden"}).raise_for_status()
    merged = [[[name.replace("kitchen", "garden")] for [name] in case] for case in cases[1:]]
    assert agreement(service)["alpha"] == pytest.approx(nltk_alpha(merged))
    service.post("/classes/rename", json={"name": "garden", "to": "home"}).raise_for_status()
    assert agreement(service)["confused"] == [{"classes": ["home", "railway"], "cases": 1}]

    service.post("/withdrawals", json={"officer": "second-officer"}).raise_for_status()
    assert agreement(service)["cases"] == 0


def test_requested_opinions_are_only_counted(start):
    service = start(settings=DRAW_ALL, trainer=False)
    judged_twice(service, labels(4), {})
    service.post("/labels/0-0/review").raise_for_status()
    judge(service, "0-0", "third-officer", label="kitchen")
    assert [agreement(service)[field] for field in ("cases", "opinions", "alpha")] == [4, 8, 1]

    service = start(trainer=False)
    service.label(labels(2, officer="first-officer"))
    service.post("/labels/0-0/review").raise_for_status()
    judge(service, "0-0", label="kitchen")
    assert [agreement(service)[field] for field in ("cases", "requested", "alpha")] == [0, 1, None]


def test_each_question_counts_the_cases_in_which_two_answer_it(with_form):
    service, rows = with_form(settings=DRAW_ALL, trainer=False), answered(12, officer="first-officer")
    service.label(rows)
    seconds = [row["answers"] | ({"days": ["sunday"]} if place % 3 == 0 else {}) for place, row in enumerate(rows)]
    seconds[0] = {"topic": "kitchen", "days": []}
    for row, answers in zip(rows, seconds, strict=True):
        judge(service, row["id"], answers=answers)
    days = [[row["answers"]["days"], second["days"]] for row, second in zip(rows, seconds, strict=True)]
    assert agreement(service, question="days")["alpha"] == pytest.approx(nltk_alpha(days, hamming))
    assert [agreement(service, question=key)["cases"] for key in ("topic", "days", "mood")] == [12, 12, 5]


def test_only_the_newest_opinions_are_read_and_only_when_they_change(start, monkeypatch):
    service, measured, measure = start(settings=DRAW_ALL, trainer=False), [], measuring._measure
    monkeypatch.setattr(measuring, "MOST_READ", 8)
    monkeypatch.setattr(measuring, "_measure", lambda *arguments: measured.append(1) or measure(*arguments))
    judged_twice(service, labels(4), {0: "kitchen"})
    assert agreement(service)["only_newest"] is None and agreement(service)["alpha"] < 1
    judged_twice(service, labels(1, seed=1), {})
    assert [agreement(service)[field] for field in ("only_newest", "cases", "alpha")] == [8, 4, 1]
    assert len(measured) == 2
