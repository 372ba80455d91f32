"""The evaluator keeps what has not changed, and its figures are still those of starting from nothing."""

import gc
import random

import pytest
from sklearn.metrics import f1_score
from sqlalchemy import select

from app.access.roles import LOCAL_USER
from app.database.tables import answers as answers_table
from app.database.tables import cases, choices, evaluations, period_ends, texts, versions
from app.labels.form import Form
from app.labels.withdrawal import withdraw_case
from app.metrics import forgetting, periods, words
from app.metrics.past import stored_figures
from app.metrics.periods import Periods
from app.versions import answers as answers_module
from app.versions.answers import NO_PAIRS, Answers, stored_answers
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from app.versions.progress import Progress
from cl_engine.evaluation.matrix import backward_transfer
from cl_engine.evaluation.matrix import forgetting as forgetting_of
from cl_engine.evaluation.vocabulary import Vocabulary
from tests.app.metrics.test_scores import answers, f1, noisy
from tests.corpus import TOPICS, labels
from tests.servers import wait_for

SCORES = "macro_f1 macro_f1_interval accuracy accuracy_interval matrix forgetting forgetting_interval bwt bwt_interval"
FIGURES = [*SCORES.split(), "classes", "confusion", "learning_curve", "trend", "periods", "period_order"]


def figures(metrics):
    return {name: metrics[name] for name in FIGURES}


def close_to(value):
    """Classes that were met in another order are summed in another order."""
    if isinstance(value, dict):
        return {key: close_to(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(close_to, value))
    return pytest.approx(value) if isinstance(value, float) else value


def mixed(rng, count, period, seed):
    """Training and held-out labels, a third of them drawn by chance."""
    return [
        row
        | {"split": rng.choice(["train", "train", "test"]), "suggested": rng.choice([None, *TOPICS])}
        | ({"label": rng.choice(list(TOPICS))} if rng.random() < 0.3 else {})
        for row in labels(count, tuple(TOPICS), seed=seed, period=period)
    ]


def check_against_scratch(service):
    with service.database.reading() as connection:
        question = Form(connection).first
        version, stored = stored_figures(connection, question.id)
        trained = connection.scalar(select(versions.c.periods).where(versions.c.version == version))
        ends = connection.scalars(select(period_ends.c.version).order_by(period_ends.c.place)).all()
        afresh = Periods(active_lineage(connection).id, question)
        afresh.follow(connection, Progress.latest(connection), question, trained, ends)
        labelled = select(cases, texts.c.text, choices.c.class_id).join_from(cases, texts)
        labelled = labelled.join(choices, choices.c.event == cases.c.last_event)
        rows = connection.execute(labelled.order_by(cases.c.last_event)).all()
        given = [
            dict(stored_answers(connection, each).get(question.id, NO_PAIRS).tolist()) for each in (*ends, version)
        ]
    stored.alert = None
    asked = Answers(service.database, service.service.loader)

    def answers_of(version, ids):
        return afresh.codebook.answers_in(asked.of(version, ids).get(question.id, NO_PAIRS), ids)

    assert stored == afresh.figures(version, answers_of)

    vocabulary, characters = Vocabulary(), dict.fromkeys((row.period for row in rows), 0)
    for row in rows:
        if characters[row.period] < words.CHARACTERS_PER_PERIOD:
            vocabulary.add(row.period, row.text)
            characters[row.period] += len(row.text)
    shares = {each.period: each.new_word_share for each in stored.periods}
    assert shares == vocabulary.new_shares(shares)

    def cell(end, period):
        own = [row for row in rows if (row.period, row.split) == (period, "test")]
        truth, said = [row.class_id for row in own], [given[min(end, len(ends))][row.id] for row in own]
        return f1_score(truth, said, labels=sorted(set(truth)), average="macro") if own else None

    matrix = [[cell(end, period) for period in trained[: end + 1]] for end in range(len(trained))]
    assert stored.matrix == close_to(matrix)
    assert (stored.forgetting, stored.bwt) == pytest.approx((forgetting_of(matrix), backward_transfer(matrix)))


@pytest.mark.parametrize("seed", range(2))
def test_figures_are_those_from_scratch_after_any_run_of_changes(start, monkeypatch, seed):
    for module, name, small in (words, "CHARACTERS_PER_PERIOD", 600), (forgetting, "_SCORED_AT_ONCE", 30):
        monkeypatch.setattr(module, name, small)
    monkeypatch.setattr(answers_module, "_BLOCK", 7)
    rng, service, running = random.Random(seed), start(), 0
    sent = mixed(rng, 60, "0", 100)
    service.label(sent)
    steps = ["labels", "period", "late", "corrections", "withdrawals", "held out only"] * 3
    for number, step in enumerate(rng.sample(steps, len(steps))):
        running += step == "period"
        if step == "corrections":  # Some of which label a withdrawn case again.
            service.label([row | {"label": rng.choice(list(TOPICS))} for row in rng.sample(sent, 12)])
        elif step == "withdrawals":
            with service.database.writing() as connection:
                for row in rng.sample(sent, 8):
                    withdraw_case(connection, LOCAL_USER, row["id"])
        else:
            period = {"late": rng.randint(0, running), "held out only": running + rng.randint(1, 2)}.get(step, running)
            rows = mixed(rng, rng.randint(8, 40), str(period), number)
            rows = [row | {"split": "test"} for row in rows] if step == "held out only" else rows
            service.label(rows)
            sent += rows
        wait_for(lambda: _has_learned_all(service))
        check_against_scratch(service)


def _has_learned_all(service):
    """A withdrawal is no pending label, so `settled` alone does not wait for it."""
    version = service.settled(flush=True)["evaluated_version"]
    with service.database.reading() as connection:
        newest = connection.scalar(select(cases.c.last_event).order_by(cases.c.last_event.desc()))
        return Progress.of(connection, version).last_event >= newest


def test_only_what_changed_is_worked_out_again(start, monkeypatch):
    service = start()
    rows = {name: noisy(20, name, at, "train") + noisy(10, name, 10 + at, "test") for at, name in enumerate("abc")}
    service.label([row for each in rows.values() for row in each])
    service.settled()
    counted, scored = [], []
    label_figures, add_ends = periods.label_figures, forgetting.Column.add_ends
    monkeypatch.setattr(
        periods, "label_figures", lambda *each: counted.append(len(each[1].truth)) or label_figures(*each)
    )
    monkeypatch.setattr(forgetting.Column, "add_ends", lambda *both: scored.append(len(both[1])) or add_ends(*both))

    def work_for(batch):
        """The sizes of the periods that are counted again, and the ends that each column is scored with."""
        del counted[:], scored[:]
        service.label(batch)
        service.settled(flush=True)
        return counted, scored

    assert work_for(noisy(5, "c", 20, "train") + noisy(5, "c", 21, "test")) == ([40], [])
    assert work_for(noisy(3, "a", 22, "train")) == ([33], [])
    assert work_for([rows["b"][-1] | {"label": "music"}]) == ([30], [1])
    assert work_for(noisy(1, "a", 23, "test")) == ([34], [2])


def test_the_evaluator_shares_the_served_model_and_keeps_none(start, monkeypatch):
    service = start()
    gc.disable()  # A model must go with its last reference, and not wait for the collector.
    try:
        for place, period in enumerate("abc"):
            service.label(noisy(20, period, place, "train") + noisy(10, period, 10 + place, "test"))
            service.settled()
        service.label(noisy(10, "a", 20, "test"))  # The periods' ends are loaded for these.
        metrics = service.settled()
        assert list(service.service.loader._loaded) == [metrics["model_version"]]
    finally:
        gc.enable()
    monkeypatch.setattr(Loader, "_read", lambda *_: pytest.fail("The served version was read again."))
    with service.database.writing() as connection:
        connection.execute(answers_table.delete().where(answers_table.c.version == metrics["model_version"]))
        connection.execute(evaluations.delete())
    assert figures(service.settled(20)) == figures(metrics)


def test_period_ends_without_weights_fill_the_matrix_as_well(start):
    rng = random.Random(0)
    days = [mixed(rng, 10, f"day {day}", day) for day in range(50)]
    rows = [row for day in days for row in [day[0] | {"split": "train"}, *day[1:-1], day[-1] | {"split": "test"}]]
    everything, service = start(settings={"keep_period_ends": "all"}), start()
    for each in everything, service:
        each.label(rows)
    expected = figures(everything.settled(180))
    assert [sum(cell is not None for cell in row) for row in expected["matrix"]] == list(range(1, 51))
    assert figures(service.settled(180)) == expected
    with_weights = sum(len(each["ends_periods"]) for each in service.get("/models").json()["items"])
    assert with_weights in {12, 13}  # The alert's baseline may be one more.

    service.post("/rebuild").raise_for_status()
    assert figures(service.settled(180)) == expected
    service.close()
    with service.database.writing() as connection:
        connection.execute(evaluations.delete())
    assert figures(start(service.database_url).settled()) == expected


def test_a_case_that_an_end_cannot_answer_counts_live_but_in_no_comparison(start):
    service = start(settings={"keep_period_ends": 1, "keep_versions": 2, "strategy": "naive"})
    early, late = noisy(30, "a", 10, "test"), [row | {"label": "music"} for row in noisy(10, "a", 11, "test")]
    service.label(noisy(30, "a", 0, "train") + early + noisy(30, "b", 1, "train"))
    service.settled()
    by_second_end = f1(early + late, answers(service, early + late))
    service.label(noisy(30, "c", 2, "train"))
    before = service.settled()
    service.label(late)
    after = service.settled()

    live = f1(early + late, answers(service, early + late))
    assert [row[0] for row in after["matrix"]] == pytest.approx([before["matrix"][0][0], by_second_end, live])
    assert (after["periods"][0]["f1"], after["periods"][0]["support"]) == pytest.approx((live, 40))
    assert live < before["periods"][0]["f1"] - 0.05  # Which a comparison on unlike cases would call forgetting.
    for name in "forgetting", "forgetting_interval", "bwt", "bwt_interval":
        assert after[name] == before[name] is not None
    assert [each["at_end"] for each in after["periods"]] == [each["at_end"] for each in before["periods"]]


def test_after_corrections_and_a_rebuild_the_figures_are_a_new_services(start, monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS_PER_PERIOD", 1000)
    rng, service = random.Random(0), start()
    only_held_out = [labels(5, seed=seed, period=f"held out {seed}", split="test") for seed in (1, 2)]
    rows = mixed(rng, 20, "corrected whole", 3) + mixed(rng, 300, "main", 4) + only_held_out[0] + only_held_out[1]
    service.label(rows)
    service.settled()
    corrected = [
        row | {"label": rng.choice([name for name in TOPICS if name != row["label"]])}
        for row in rows[:110] + only_held_out[0]
    ]
    service.label(corrected)
    service.settled()
    service.post("/rebuild").raise_for_status()
    rebuilt = service.settled()
    assert rebuilt["period_order"] == ["main", "corrected whole", "held out 2", "held out 1"]
    assert rebuilt["trend"]["verdict"] == "worse"

    new = start()
    new.label(rows[110:320] + only_held_out[1] + corrected)
    assert figures(rebuilt) == close_to(figures(new.settled()))


def test_scores_stay_and_are_renewed_while_erasures_trickle_in(start):
    service, rows = start(), noisy(100, "a", 0, "train") + noisy(60, "a", 1, "test")
    service.label(rows)
    evaluated, supports = {service.settled()["evaluated_version"]}, set()

    def erase_one_when_the_last_is_relearned():
        metrics = service.metrics()
        assert metrics["macro_f1"] is not None
        evaluated.add(metrics["evaluated_version"])
        supports.add(metrics["periods"][0]["support"])
        if not metrics["trainer"]["rebuilding"]:
            service.delete(f"/labels/{rows.pop()['id']}").raise_for_status()
        return len(supports) > 3

    wait_for(erase_one_when_the_last_is_relearned, what="newer scores")
    assert len(evaluated) > 3


def test_retention_keeps_a_periods_whole_scores_between_two_erasures(start):
    service, old = start(), {"occurred_at": "2001-01-01T00:00:00Z"}
    recent = noisy(60, "b", 2, "train")
    service.label([row | old for row in noisy(40, "a", 0, "train") + noisy(30, "a", 1, "test")] + recent)
    before = service.settled()["periods"][0]
    service.put("/retention", json={"days": 30}).raise_for_status()
    for _ in range(3):
        service.delete(f"/labels/{recent.pop()['id']}").raise_for_status()
        wait_for(lambda: not service.metrics()["trainer"]["rebuilding"])
    service.post("/retention/run").raise_for_status()
    service.delete(f"/labels/{recent.pop()['id']}").raise_for_status()
    for metrics in service.metrics(), service.settled():
        [kept] = metrics["historical_periods"]
        for name in "labels", "support", "prequential_f1", "prequential_support":
            assert kept[name] == before[name]
        assert sum(kept["predicted"].values()) == 30
