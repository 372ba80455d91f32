"""The preset `accurate` beside `balanced`, on one seed, with one tuning at the end of each stream.

python -m benchmarks.tuning DATA [PART]... [--stream NAME]... [--set KEY=VALUE]... [--validate]

Finished tunings are kept in runs/vectors, so the parts share them, and only a first run shows their minutes.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.cli.options import Set, pairs
from benchmarks.accuracy import answer, embedded
from benchmarks.automation import AT_ONCE, WANTED, Office, for_each_class
from benchmarks.scoring import calibration_error, macro_f1, print_cells, print_header, print_row, validation
from benchmarks.streams import NAMES, VECTORS, read_hatecheck, read_stream
from cl_engine import Settings
from cl_engine.experiment.course import Course
from cl_engine.experiment.stream import Stream

PRESETS = "balanced", "accurate"


@dataclass(frozen=True)
class Choice:
    data: Path
    names: Sequence[str] | None
    changes: dict[str, str]
    validate: bool

    def stream(self, name: str) -> Stream:
        return (validation if self.validate else read_stream)(self.data, name)

    def finished(self, preset: str, stream: Stream) -> Course:
        settings = Settings.of(preset, self.changes)
        course = Course(settings, embedded(stream, settings), "last", VECTORS)
        for _ in course.events():
            pass
        return course


def accuracy(choice: Choice) -> None:
    columns = [*PRESETS, "promoted", *(f"calibration error, {preset}" for preset in PRESETS), "minutes"]
    print_header("stream", *columns)
    for name in choice.names or NAMES:
        stream, f1s, errors = choice.stream(name), [], []
        for preset in PRESETS:
            started, course = time.process_time(), choice.finished(preset, stream)
            minutes = (time.process_time() - started) / 60
            answers = answer(course.training.classifier, course.stream.test)
            hits = [each.label == example.label for each, example in zip(answers, stream.test, strict=True)]
            f1s.append(f"{macro_f1(stream.test, [each.label for each in answers]):.3f}")
            errors.append(f"{calibration_error(np.array([each.confidence for each in answers]), hits):.3f}")
        promoted = "yes" if course.training.classifier.encoder else "no"
        print_cells(name, *f1s, promoted, *errors, f"{minutes:.0f}")


def hatecheck(choice: Choice) -> None:
    """In German, after `gahd`. The suite's cases are neither learned nor used to choose anything."""
    cases, rows = read_hatecheck(choice.data, "german")
    hateful = np.array([case.label == "hateful" for case in cases])
    negated = np.array([row["functionality"].startswith("negate") for row in rows])
    print_header("preset", "hateful cases found", "harmless cases passed", "right on negation", "found at equal alarms")
    passed: list[float] = []
    for preset in PRESETS:
        course = choice.finished(preset, Stream(choice.stream("gahd").train, cases))
        answers = answer(course.training.classifier, course.stream.test)
        right = np.array([each.label == "hate" for each in answers]) == hateful
        passed.append(right[~hateful].mean())
        scores = np.array([each.scores["hate"] for each in answers])
        found = scores[hateful] > np.quantile(scores[~hateful], passed[0])  # With as many false alarms as `balanced`.
        print_row(preset, [*(right[group].mean() for group in (hateful, ~hateful, negated)), found.mean()], mean=False)


def automation(choice: Choice) -> None:
    """An office has labelled the training rows. The test rows then arrive as reports, right after the promotion."""
    print_header("stream", "wanted", "preset", "automatic", "by class")
    for name in choice.names or ["edos", "gahd"]:
        courses = [choice.finished(preset, choice.stream(name)) for preset in PRESETS]
        for precisions in WANTED.get(name, WANTED["news"]):
            for preset, course in zip(PRESETS, courses, strict=True):
                stream, classifier = course.stream, course.training.classifier
                size = len(stream.train) + len(stream.test)
                office = Office(classifier.settings, for_each_class(stream, precisions), size, classifier.encoder)
                for example in stream.train:
                    office.review(example)
                reports = [stream.test[at] for at in np.random.default_rng(0).permutation(len(stream.test))]
                for start in range(0, len(reports), AT_ONCE):
                    office.receive(reports[start : start + AT_ONCE])
                cells = name, ", ".join(map(str, precisions.values())), preset, f"{office.outcome.share:.1%}"
                print_cells(*cells, office.outcome.by_class())


PARTS: dict[str, Callable[[Choice], None]] = {part.__name__: part for part in (accuracy, hatecheck, automation)}


def main(
    data: Path,
    parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None,
    names: Annotated[list[str] | None, typer.Option("--stream")] = None,
    changes: Set = None,
    validate: Annotated[bool, typer.Option(help="Score on a cut of the training rows, to choose settings.")] = False,
) -> None:
    for part in parts or PARTS:
        PARTS[part](Choice(data, names, pairs(changes), validate))


if __name__ == "__main__":
    typer.run(main)
