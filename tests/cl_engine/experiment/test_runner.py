import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from cl_engine import EngineError, Example, Learner, Settings
from cl_engine.experiment.plan import Plan
from cl_engine.experiment.report import render
from cl_engine.experiment.run import Protocol, run
from cl_engine.experiment.runs import Runner
from cl_engine.experiment.stream import Stream
from tests.cl_engine.conformance import examples

MLP = {"features": "vectors", "model": "mlp", "mlp.rate": 0.02, "replay.size": 15, "buffer.size": 60}
SETTINGS = Settings.of("fast", MLP)
TIMINGS = "seconds", "compute_efficiency"


def blobs(count, seed):
    """Three periods with two new classes each, whose clouds overlap a little."""
    random = np.random.default_rng(seed)
    return [
        Example("", f"class {target}", period=f"period {target // 2}", vector=vector.astype(np.float32))
        for period in range(3)
        for target in 2 * period + np.arange(count) % 2
        for vector in [1 + np.eye(6)[target] + random.normal(0, 0.25, 6)]
    ]


STREAM = Stream(blobs(200, 0), blobs(60, 1))


def carry_out(folder, stream=STREAM, sweep=None, seeds=1, processes=1, settings=MLP, **options):
    plan = Plan.of("fast", {name: [value] for name, value in settings.items()} | (sweep or {}), seeds, **options)
    return plan.carry_out(Runner(stream, Protocol(every=100), folder / "runs", folder / "vectors"), processes)


def untimed(final):
    return {name: value for name, value in final.items() if name not in TIMINGS}


def scores(learner, rows):
    truth = [row.label for row in rows]
    answers = [each.label for each in learner.predict(vectors=[row.vector for row in rows])]
    return f1_score(truth, answers, labels=sorted(set(truth)), average="macro"), accuracy_score(truth, answers)


def test_the_record_is_what_the_library_and_scikit_learn_give():
    record, learner = run(SETTINGS, STREAM, Protocol(every=100, shots=3)), Learner(SETTINGS)
    tests = [STREAM.test[start : start + 60] for start in (0, 60, 120)]
    before = []
    for update in range(60):
        period, step = divmod(update, 20)
        rows = STREAM.train[10 * update : 10 * update + 10]
        before += [each.label or "" for each in learner.predict(vectors=[row.vector for row in rows])]
        learner.learn(rows)
        if step < 3:
            assert record.shots[period][step + 1] == pytest.approx(scores(learner, tests[period])[0])
        if step % 10 == 9:
            pooled = scores(learner, STREAM.test[: 60 * period + 60])[0]
            assert record.continual_f1[record.labels.index(10 * update + 10)] == pytest.approx(pooled)
        if step == 19:
            assert record.matrix[period] == pytest.approx([scores(learner, rows)[0] for rows in tests])
            assert record.pooled_f1[period] == pytest.approx(pooled)
            assert record.accuracy[period] == pytest.approx(scores(learner, STREAM.test)[1])
    truth = [row.label for row in STREAM.train]
    assert record.prequential_f1 == pytest.approx(f1_score(truth, before, labels=STREAM.classes, average="macro"))
    assert record.stored == [60, 60, 60]


def test_replay_lies_between_the_baselines(tmp_path):
    result = carry_out(tmp_path, seeds=2)
    naive, cumulative = (baseline["final"] for baseline in result["baselines"])
    final, runs = result["final"], result["variants"][0]["runs"]
    assert naive["macro_f1"] + 0.3 < final["macro_f1"] < cumulative["macro_f1"]
    assert naive["forgetting"] > 0.7 > 0.3 > final["forgetting"]
    assert naive["sample_storage"] == 1 > final["sample_storage"] > cumulative["sample_storage"]
    assert runs[0]["macro_f1"] != runs[1]["macro_f1"]
    assert final["bwt"] == pytest.approx((runs[0]["bwt"] + runs[1]["bwt"]) / 2)
    assert None not in final.values()


def test_processes_change_nothing(tmp_path):
    alone, together = (carry_out(tmp_path / str(count), seeds=2, processes=count, baselines=False) for count in (1, 2))
    assert untimed(alone["final"]) == untimed(together["final"])


def test_an_interrupted_experiment_redoes_only_what_is_missing(tmp_path):
    runner = Runner(STREAM, Protocol(), tmp_path, tmp_path)
    runs, steps = [SETTINGS.changed({"seed": seed}) for seed in range(2)], []

    def interrupt(count):
        steps.append(count)
        if sum(steps) > 700:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.records(runs, progress=lambda *_: interrupt)
    steps.clear()
    records = runner.records(runs, progress=lambda *_: steps.append)
    assert steps == [600] + [10] * 60
    assert records[1].matrix == run(runs[1], STREAM, Protocol()).matrix


def test_a_changed_stream_is_not_taken_for_the_old_one(tmp_path):
    relabelled = Stream(STREAM.train, [replace(row, label="class 0") for row in STREAM.test])
    first, second = (carry_out(tmp_path, stream, baselines=False)["final"] for stream in (STREAM, relabelled))
    assert first["accuracy"] > 0.5 > second["accuracy"]


@pytest.mark.parametrize(
    "stream",
    [
        Stream(examples(1), []),
        Stream(examples(35), examples(5, ("music",), seed=1, period="only tested")),
        Stream(
            [replace(row, period=str(number // 3)) for number, row in enumerate(examples(23))], examples(4, period="1")
        ),
        Stream(
            [replace(row, period=str(number % 2)) for number, row in enumerate(examples(40))], examples(4, period="0")
        ),
    ],
    ids=["one row", "a period and a class only in the test rows", "periods within an update", "periods in turns"],
)
def test_awkward_streams_give_a_result_and_a_report(stream, tmp_path):
    result = carry_out(tmp_path, stream, {"update_every": [10, 7]}, settings={})
    assert len(result["variants"][1]["matrix"]) == len({row.period for row in stream.train})
    assert (result["final"]["macro_f1"] is None) == (not stream.test)
    assert "nan" not in (json.dumps(result["final"]) + render(result, "title")).lower()


@pytest.mark.parametrize(
    ("stream", "sweep", "message"),
    [
        (STREAM, {"replay.size": [5, "many"]}, "replay.size=many"),
        (STREAM, {"model": ["mlp", "svm"]}, "Choose strategy from cumulative"),
        (STREAM, {"replay.size": range(30), "seed": range(30)}, "900 combinations"),
        (STREAM, {"features": ["ngrams"], "model": ["linear"]}, "needs texts"),
        (Stream(examples(5), []), {}, "is for images"),
        (Stream([], examples(5)), {}, "nothing to learn"),
        (Stream([Example("a", "b", period=str(day)) for day in range(201)], []), {}, "201 periods"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(stream, sweep, message, tmp_path):
    with pytest.raises(EngineError, match=message):
        carry_out(tmp_path, stream, sweep)
    assert not list(tmp_path.iterdir())


def test_the_report_shows_names_as_text_and_asks_for_nothing(browser, tmp_path):
    name = '<img src="x.png">'
    splits = (
        [replace(row, label=name + row.label, period=name + row.period) for row in split]
        for split in (STREAM.train, STREAM.test)
    )
    result = carry_out(tmp_path, Stream(*splits), {"replay.size": [0, 15]}, seeds=2)
    (tmp_path / "report.html").write_text(render(result, name), encoding="utf-8")
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert (requests, page.locator("img").count(), page.inner_text("h1")) == ([page.url], 0, name)
        chart = page.locator("figure", has_text="F1 over periods")
        assert chart.locator("li").all_inner_texts() == ["replay.size=0", "replay.size=15", "naive", "cumulative"]
        assert chart.locator("g circle").count() == 4 * 3
        assert f"{result['final']['macro_f1']:.3f}" in page.locator("table").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
