"""Floors on real text, a little under what the presets reach. benchmarks/accuracy.py has the full figures."""

import pytest

from benchmarks.accuracy import answer, taught
from benchmarks.scoring import macro_f1
from benchmarks.streams import read_stream
from cl_engine import Settings
from cl_engine.experiment.stream import Stream


def f1(stream, *settings):
    classifier = taught(stream, Settings.of(*settings))
    return macro_f1(stream.test, [each.label for each in answer(classifier, stream.test)])


@pytest.mark.parametrize(("name", "floor"), [("germeval2018", 0.705), ("news", 0.69)])
def test_fast(shared, name, floor):
    assert f1(read_stream(shared, name), "fast") > floor


def test_replay_keeps_the_classes_of_earlier_periods(shared):
    stream = read_stream(shared, "banking77")
    assert f1(stream, "fast") > 0.91 > 0.88 > f1(stream, "fast", {"strategy": "naive"})


@pytest.mark.usefixtures("default_encoder")
def test_the_encoder_helps_while_there_are_few_labels(shared):
    whole = read_stream(shared, "germeval2018")
    stream = Stream(whole.train[:300], whole.test[:500])
    assert f1(stream, "balanced") > max(0.65, f1(stream, "fast") + 0.02)
