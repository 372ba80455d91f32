"""The presets on the streams: final scores, forgetting, calibration, the first labels, and a small buffer.

python -m benchmarks.accuracy DATA [--validate]
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.scoring import calibration_error, macro_f1, print_header, print_row, validation
from benchmarks.streams import NAMES, VECTORS, read_stream
from cl_engine import Example, Settings
from cl_engine.assembly import make_featurizer
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Updated
from cl_engine.evaluation.matrix import forgetting
from cl_engine.examples import featurize
from cl_engine.experiment.cache import with_vectors
from cl_engine.experiment.course import untrained
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream
from cl_engine.predictions import Answer

Figures = dict[str, float]
FIRST_LABELS = 100, 500, 2000
PRECISION = 0.9


def main(
    data: Path,
    preset: Annotated[list[str] | None, typer.Option(help="Both, unless given.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="replay, small-buffer, naive or cumulative.")] = None,
    seeds: int = 3,
    int8: Annotated[bool, typer.Option(help="Whether an encoder multiplies in 8 bits.")] = True,
    validate: Annotated[bool, typer.Option(help="Score on a cut of the training rows, to choose settings.")] = False,
) -> None:
    presets = [Settings.of(name, {"int8": int8}) for name in preset or ["balanced", "fast"]]
    read = validation if validate else read_stream
    streams = {settings: [embedded(read(data, name), settings) for name in NAMES] for settings in presets}
    print_header("preset and figure", *NAMES, "mean")
    for name in only or MEASURES:
        for settings in presets:
            runs = 1 if name == "naive" else seeds  # Naive training draws no random numbers.
            columns = [_mean(partial(MEASURES[name], stream), settings, runs) for stream in streams[settings]]
            for figure in columns[0]:
                print_row(f"`{settings.preset}`, {figure}", [column[figure] for column in columns])


def embedded(stream: Stream, settings: Settings) -> Stream:
    cached = partial(with_vectors, featurizer=make_featurizer(settings), folder=VECTORS)
    return replace(stream, train=cached(stream.train), test=cached(stream.test))


def replay(stream: Stream, settings: Settings) -> Figures:
    training, [question] = untrained(settings, stream), stream.questions
    classifier = training.classifier
    driver, held_out = Driver(training), HeldOutSet(stream, classifier)
    matrix: list[list[float | None]] = []
    early, labels = {}, 0
    for event in driver.run_whole(stream.train):
        if not isinstance(event, Updated):
            matrix.append([held_out.tally(question, each).macro_f1() for each in question.periods[: len(matrix) + 1]])
        elif (labels := labels + len(event.predictions)) in FIRST_LABELS:
            early[f"after {labels:,} labels"] = _f1(classifier, stream)
    answers = answer(classifier, stream.test)
    confidences = np.array([each.confidence for each in answers])
    hits = np.array([each.label == example.label for each, example in zip(answers, stream.test, strict=True)])
    certain = confidences >= classifier.first.calibration.threshold(PRECISION)
    forgot = forgetting(matrix)
    return {
        "replay": macro_f1(stream.test, [each.label for each in answers]),
        "forgetting": np.nan if forgot is None else forgot,
        "calibration error": calibration_error(confidences, hits),
        f"above the threshold for {PRECISION}": certain.mean(),
        "right among those": hits[certain].mean() if certain.any() else np.nan,
        **early,
    }


def small_buffer(stream: Stream, settings: Settings) -> Figures:
    small = settings.changed({"buffer.size": len(stream.train) // 20})
    return {"replay, buffer of 5%": _f1(taught(stream, small), stream)}


def naive(stream: Stream, settings: Settings) -> Figures:
    return {"naive": _f1(taught(stream, settings.changed({"strategy": "naive"})), stream)}


def cumulative(stream: Stream, settings: Settings) -> Figures:
    """Each period's model starts afresh, so only the last is trained."""
    at_once = Stream([replace(example, period="") for example in stream.train], [])
    return {"cumulative": _f1(taught(at_once, settings.changed({"strategy": "cumulative"})), stream)}


MEASURES = {"replay": replay, "small-buffer": small_buffer, "naive": naive, "cumulative": cumulative}


def taught(stream: Stream, settings: Settings) -> Classifier:
    training = untrained(settings, stream)
    for _ in Driver(training).run_whole(stream.train):
        pass
    return training.classifier


def answer(classifier: Classifier, examples: Sequence[Example]) -> list[Answer]:
    return classifier.first.answers(featurize(classifier.featurizer, examples))


def _f1(classifier: Classifier, stream: Stream) -> float:
    return macro_f1(stream.test, [each.label for each in answer(classifier, stream.test)])


def _mean(measure: Callable[[Settings], Figures], settings: Settings, seeds: int) -> Figures:
    runs = defaultdict(list)
    for seed in range(seeds):
        for figure, value in measure(settings.changed({"seed": seed})).items():
            runs[figure].append(value)
    return {figure: float(np.mean(values)) for figure, values in runs.items()}


if __name__ == "__main__":
    typer.run(main)
