"""Chunks: a base and the changes after it give the same state as a single file, bit for bit."""

import random
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pytest

from cl_engine import EngineError, Example, Learner, Settings, checkpoint, tables
from cl_engine.checkpoint import assemble, pack, unpack
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Flush, Withdrawal
from cl_engine.errors import CheckpointError, DivergedError
from cl_engine.training import Training
from tests.cl_engine.conformance import FIRST, PROBES, SECOND, examples
from tests.corpus import answered

pytest_plugins = ["tests.embeddings"]

CLASSES = "garden", "kitchen", "railway", "music"
QUICK = {"lstm.hidden": 8, "lstm.length": 10, "generator.steps": 2, "ewc.examples": 3, "buffer.size": 40}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(tables, "PIECE_BYTES", 2000)
    monkeypatch.setattr(checkpoint, "CHUNK_BYTES", 10_000)


def trained(*streams, **changes):
    training = Training(Classifier(Settings.of("fast", changes)))
    learn(training, chain(*streams))
    return training


def learn(training, entries):
    return list(Driver(training, max(0, len(training.periods) - 1)).run([*entries, Flush()]))


def single_file(training):
    return training.to_bytes(with_features=False)


def lookup(featurizer, ids):
    by_id = {example.id: example for example in FIRST + SECOND}
    return [by_id[id] for id in ids]


def random_entries(rng, step, cases):
    """New labels in ever more classes and periods, corrections and withdrawals; at times only one kind, or none."""
    classes = CLASSES[: 1 + step // 3]
    new = examples(rng.choice([0, 1, 10, 25]), classes, seed=step, period=f"period {step // 4}")
    earlier = rng.sample(list(cases.values()), min(len(cases), rng.choice([0, 2, 12])))
    cases |= {example.id: example for example in new}
    changed = [rng.choice([Withdrawal(each.id), replace(each, label=rng.choice(classes))]) for each in earlier]
    return changed + new


def as_form(rng, entry):
    """Each question may be left out or taken back. `tags` begins with none."""
    if isinstance(entry, Withdrawal):
        return entry
    answers = {"topic": entry.label, "tags": [entry.label] * (entry.label != CLASSES[0]), "label": entry.label}
    kept = {key: rng.choice([answer] * 5 + [None]) for key, answer in answers.items() if rng.random() < 0.7}
    return replace(entry, label=None, answers=kept)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "chosen",
    [
        "fast",
        "fast half_life=30",
        "fast strategy=naive",
        "fast strategy=cumulative",
        "fast buffer.selection=misclassified buffer.balance=class+period",
        "balanced",
        "balanced features=encoder",
        "thesis-mlp",
        "thesis-mlp strategy=ewc",
        "thesis-mlp strategy=conditional",
        "thesis-mlp model=svm strategy=cumulative",
        "thesis-lstm",
        "form fast",
        "form fast strategy=cumulative",
        "form balanced half_life=30",
        "form thesis-mlp",
    ],
)
def test_base_plus_changes_is_the_whole_state_whatever_happens(chosen, seed, tiny_encoder, tiny_embeddings, request):
    preset, *changes = chosen.removeprefix("form").split()
    files = {"encoder": str(tiny_encoder), "embeddings": tiny_embeddings}
    settings = Settings.of(preset, files | QUICK | dict(change.split("=") for change in changes))
    if seed == 0:
        request.getfixturevalue("small_chunks")
    rng, cases = random.Random(f"{chosen} {seed}"), {}
    steady, training = Training(Classifier(settings)), Training(Classifier(settings))
    stored, served = [], None
    for step in range(14):
        entries = random_entries(rng, step, cases)
        if preset == "balanced":  # A text's embedding depends on its batch in the last bit, so a service caches it.
            entries = [with_vector(each, training, cases) if isinstance(each, Example) else each for each in entries]
        if chosen.startswith("form"):
            entries = [as_form(rng, entry) for entry in entries]
        assert learn(training, entries) == learn(steady, entries)
        match rng.choice(["changes"] * 4 + ["whole", "abandoned", "nothing"]):
            case "changes":
                chunks = list(training.changes())
            case "whole":
                stored, chunks = [], list(training.whole())
            case "abandoned":
                next(rng.choice([training.whole, training.changes])())
                continue
            case "nothing":
                continue
        stored += chunks
        earlier, earlier_bytes = served, served and pack(served)
        served = assemble(chunks, earlier)
        assert pack(served) == pack(assemble(stored)) == single_file(steady)
        assert earlier is None or pack(earlier) == earlier_bytes
        if rng.random() < 0.3:
            training = Training.from_state(assemble(stored), None, lambda _, ids: [cases[id] for id in ids])
    assert single_file(training) == single_file(steady)


def with_vector(example, training, cases):
    cases[example.id] = replace(example, vector=training.classifier.featurizer.embed([example.text])[0])
    return cases[example.id]


def test_changes_follow_a_single_file():
    data = single_file(trained(FIRST))
    training = Training.from_state(assemble([data]), lookup=lookup)
    learn(training, SECOND)
    assert unpack(data)["format"] == 1
    assert pack(assemble([data, *training.changes()])) == single_file(trained(FIRST, SECOND))


def test_counts_that_outgrow_sixteen_bits_stay_exact():
    state = assemble(trained([Example("roses", "garden"), Example("oven", "kitchen")], strategy="naive").whole())
    state["model"]["counts"]["by_class"] *= 65_520
    training = Training.from_state(state)
    for added in 10, 20, 30:
        learn(training, [Example("roses", "garden")] * 10)
        state = assemble(training.changes(), state)
        assert state["model"]["counts"]["by_class"].max(axis=0).tolist() == [65_520 + added, 65_520]
        assert pack(state) == single_file(training)


def test_changes_hold_only_the_touched_rows_and_slots():
    training = trained(FIRST, **{"replay.size": 0})
    list(training.whole())
    learn(training, [Example("zebra", "garden", id="new", period="first")])
    estimate, [data] = training.changes_size(), training.changes()
    chunk = unpack(data)
    rows = {chunk["tables"][piece["table"]]["path"][-1]: piece["rows"] for piece in chunk["pieces"]}
    ngrams = len(training.classifier.featurizer(["zebra"]).tokens)
    assert [len(rows[name]) for name in ("weights", "squares", "by_class", "row_of")] == [ngrams] * 4
    assert rows["ids"].tolist() == [100]
    assert estimate == pytest.approx(len(data), rel=0.5)


def test_a_question_that_learned_nothing_stores_no_table(tiny_encoder):
    rows = [Example(**row) for row in answered(40)]
    training = trained(rows[:30], features="encoder+ngrams", encoder=str(tiny_encoder))
    list(training.whole())
    learn(training, [replace(each, answers={"days": each.answers["days"]}) for each in rows[30:]])
    [chunk] = map(unpack, training.changes())
    paths = [chunk["tables"][piece["table"]]["path"] for piece in chunk["pieces"]]
    assert {tuple(path[:2]) for path in paths} == {("heads", "1")}
    assert ["heads", "1", "model", "discriminant", "scatter"] in paths


def test_a_form_is_format_3_and_stores_each_texts_features_once(monkeypatch):
    rows = [Example(**row) for row in answered(40)]
    data = trained(rows).to_bytes(with_features=True)
    state = unpack(data)
    assert (state["format"], state["questions"]) == (3, [["topic", "one"], ["days", "many"], ["mood", "one"]])
    assert len(state["items"]["lengths"]) == 40
    loaded = Training.from_state(assemble([data]))
    assert loaded.to_bytes(with_features=True) == data
    monkeypatch.setattr(checkpoint, "FORMAT", 2)
    with pytest.raises(EngineError, match="format 3, from a later release"):
        unpack(data)


def test_a_single_question_is_stored_with_nothing_about_forms():
    state = unpack(trained(FIRST).to_bytes(with_features=True))
    assert state["format"] == 1
    assert not {"questions", "heads"} & state.keys()
    assert "rows" not in state["items"]


def test_a_large_table_is_spread_over_chunks():
    table = np.arange(5_000_000, dtype=np.float32).reshape(-1, 50)
    chunks = list(checkpoint.Series({"table": table}).chunks())
    assert len(chunks) == 3
    assert max(map(len, chunks)) < 8_100_000
    assert np.array_equal(assemble(chunks)["table"], table)


def test_rows_that_are_mostly_zero_shrink_and_keep_every_bit():
    table = np.zeros((1001, 77), np.float32)
    table[::3, 5], table[7, 7], table[-1, -1] = 2.5, -0.0, 1e-45
    [chunk] = checkpoint.Series({"table": table}).chunks()
    assert len(chunk) < table.nbytes / 20
    assert assemble([chunk])["table"].tobytes() == table.tobytes()


def test_a_table_that_grows_in_every_series_is_seldom_copied():
    draft, rooms = tables.Draft(np.ones((1000, 20), np.float32)), []
    for step in range(1, 51):
        draft.resize((1000 + 5 * step, 20 + step // 2), np.dtype(np.float32))
        draft.write({"rows": np.array([step]), "values": np.full((1, 20 + step // 2), 2)})
        rooms.append(draft._room)
    assert len(set(map(id, rooms))) <= 5


def test_a_served_state_is_shared_and_outlives_further_training():
    state = assemble(trained(FIRST).whole())
    data, classifier = pack(state), Classifier.from_state(state)
    assert np.shares_memory(
        classifier.first.state()["model"]["counts"]["by_class"], state["model"]["counts"]["by_class"]
    )
    training = Training.from_state(assemble([data]), None, lookup)
    learn(training, [replace(FIRST[0], label="kitchen"), *SECOND])
    assemble(training.changes(), state)
    assert classifier.predict(PROBES) == trained(FIRST).classifier.predict(PROBES)
    assert pack(state) == data


def test_damage_is_found_at_its_chunk(small_chunks):
    chunks = list(trained(FIRST).whole())
    chunks[1] = chunks[1][:-9] + bytes([chunks[1][-9] ^ 1]) + chunks[1][-8:]
    rest = iter(chunks)
    with pytest.raises(CheckpointError, match="checksum"):
        assemble(rest)
    assert list(rest) == chunks[2:]


def test_a_missing_or_misplaced_chunk_is_refused(small_chunks):
    training = trained(FIRST)
    base, changes = list(training.whole()), []
    for stream in SECOND[:10], SECOND[10:20]:
        learn(training, stream)
        changes.append(list(training.changes()))
    first, second = changes
    for chunks in [], base[:-1], base[1:], base[:1] + base[2:], first, base + second, base + first + first:
        with pytest.raises(CheckpointError, match="missing or out of order"):
            assemble(chunks)


@pytest.mark.parametrize("store", [Training.whole, Training.changes])
def test_weights_that_are_not_finite_are_not_stored(store):
    training = trained(FIRST)
    list(training.whole())
    training.classifier.first.state()["model"]["regression"]["weights"][1:] = np.nan
    learn(training, FIRST[:10])
    with pytest.raises(DivergedError):
        list(store(training))


def test_a_release_that_reads_format_1_refuses_chunks_and_opens_saved_learners(monkeypatch, small_chunks, tmp_path):
    learner = Learner("fast")
    learner.learn(FIRST)
    learner.save(tmp_path / "learner")
    monkeypatch.setattr(checkpoint, "FORMAT", 1)
    for chunk in islice(trained(FIRST).whole(), 2):
        with pytest.raises(EngineError, match="format 2, from a later release"):
            unpack(chunk)
    assert Learner.load(tmp_path / "learner").predict(PROBES) == learner.predict(PROBES)


def test_the_buffer_is_counted_by_class_and_period_in_order_of_arrival():
    rows = [("z", "b"), ("a", "b"), ("z", "a"), ("z", "a"), ("m", "a")]
    training = trained(Example("text", label, id=str(at), period=period) for at, (label, period) in enumerate(rows))
    assert training.buffer_counts() == [("z", "b", 1), ("z", "a", 2), ("a", "b", 1), ("m", "a", 1)]
    learn(training, [Withdrawal("0"), Example("text", "a", id="4", period="a")])
    assert training.buffer_counts() == [("z", "a", 2), ("a", "b", 1), ("a", "a", 1)]
    assert trained().buffer_counts() == []


def test_an_update_reports_the_answers_from_before_it():
    training = trained()
    assert [guess for _, guess in learn(training, FIRST[:10])[0].predictions] == [{}] * 10
    stream = [replace(example, period="first") for example in SECOND[:10]]
    before = training.classifier.predict([example.text for example in stream])
    [updated] = learn(training, stream)
    assert [guess["label"] for _, guess in updated.predictions] == [([each.label], each.confidence) for each in before]
