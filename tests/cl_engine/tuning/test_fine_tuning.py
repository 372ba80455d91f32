import numpy as np
import pytest
import torch

from cl_engine import Example, Settings, checkpoint
from cl_engine.assembly import published_encoder
from cl_engine.errors import DivergedError
from cl_engine.tuning import fine_tuning
from cl_engine.tuning.fine_tuning import FineTuning
from cl_engine.tuning.in_memory import finish
from cl_engine.tuning.trial import Score, is_kept_out
from tests.corpus import PROBES, answered, labels
from tests.encoder import tunable


@pytest.fixture
def begin(tiny_encoder):
    def begin(rows=None, **changes):
        settings = Settings.of("accurate", tunable(tiny_encoder, tuning__passes=2) | changes)
        return FineTuning(settings, published_encoder(settings), [Example(**row) for row in rows or answered(100)])

    return begin


def stored(tuning):
    return checkpoint.assemble(checkpoint.Series(tuning.state()).chunks())


def test_resuming_after_every_step_gives_the_same_encoder(begin):
    tuning = begin()
    while tuning.done < tuning.steps:
        tuning.step()
        state, tuning = stored(tuning), begin()
        tuning.resume(state)
    assert tuning.result().version == finish(begin()).version != finish(begin(seed=1)).version


def test_the_state_of_other_examples_is_not_resumed(begin):
    first, rows = begin(), answered(100)
    first.step()
    rows[0]["answers"]["topic"] = "railway"
    second = begin(rows)
    second.resume(stored(first))
    assert second.done == 0


def test_the_published_encoder_stays_as_it_is(begin):
    tuned = begin().result()
    before = tuned.published(PROBES)
    np.testing.assert_allclose(tuned(PROBES), before[:, 32:], atol=0.01)
    assert np.abs(finish(begin())(PROBES) - before[:, 32:]).max() > 0.05
    np.testing.assert_array_equal(tuned.published(PROBES), before)


def test_a_batch_in_several_packs_takes_the_same_step(begin, monkeypatch):
    monkeypatch.setattr(fine_tuning, "DROPOUT", 0)
    whole = finish(begin())(PROBES)
    monkeypatch.setattr(fine_tuning, "PACK", 40)
    np.testing.assert_allclose(finish(begin())(PROBES), whole, atol=0.01)


def test_mixed_precision_comes_close_to_single_precision(begin):
    mixed = begin()
    mixed._mixed = True
    single, untuned = finish(begin())(PROBES), begin().result()(PROBES)
    assert 0 < np.abs(finish(mixed)(PROBES) - single).mean() < np.abs(untuned - single).mean() / 10


def test_empty_and_long_texts_and_questions_without_a_class(begin):
    rows = [{"text": text, "answers": {"days": []}} for text in ("", "roses " * 2000)] * 20
    assert np.isfinite(finish(begin([*rows, *labels(2)]))(PROBES)).all()


def test_divergence_is_named(begin):
    with pytest.raises(DivergedError, match=r"Lower tuning\.rate"):
        finish(begin(**{"tuning.rate": 1e9}))


def test_torchs_own_random_numbers_are_left_alone(begin):
    before = torch.get_rng_state()
    finish(begin())
    assert torch.equal(torch.get_rng_state(), before)


def test_a_tenth_of_the_texts_is_kept_out():
    assert 170 < sum(is_kept_out(row["text"]) for row in labels(2000)) < 230


def test_a_win_takes_a_lower_error_and_no_lower_f1():
    scores = (0.09, 0.8), (0.09, 0.79), (0.1, 0.9), (0.1, 0.8)
    assert [Score(40, *each).beats(Score(40, 0.1, 0.8)) for each in scores] == [True, False, False, False]
