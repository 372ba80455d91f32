"""How many labels it takes to follow a change of policy, and what favouring recent labels costs without one.

After 2,000 labels of germeval2018, its two classes swap their meaning.

python -m benchmarks.accuracy_policy DATA
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.accuracy import embedded, taught
from benchmarks.scoring import print_header
from benchmarks.streams import read_stream
from cl_engine import Example, Settings
from cl_engine.classifier import Classifier
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream
from cl_engine.training import Training

HALF_LIVES = 0, 1000, 250
SWAP = {"offensive": "other", "other": "offensive"}
BEFORE = 2000
FOLLOWED = 0.95  # Of the macro-F1 just before the change.
STEP = 50


def main(data: Path, seeds: int = 3) -> None:
    print_header("preset", "half_life", "labels to follow", "macro-F1 with no change")
    for preset in "balanced", "fast":
        stream = embedded(read_stream(data, "germeval2018"), Settings.of(preset))
        for half_life in HALF_LIVES:
            runs = [Settings.of(preset, {"half_life": half_life, "seed": seed}) for seed in range(seeds)]
            needed = np.mean([labels_to_follow(stream, settings) for settings in runs])
            steady = np.mean([_f1(stream, HeldOutSet(stream, taught(stream, settings))) for settings in runs])
            shown = f"{needed:,.0f}" if np.isfinite(needed) else f"more than {len(stream.train) - BEFORE:,}"
            print(f"| {preset} | {half_life} | {shown} | {steady:.3f} |", flush=True)


def labels_to_follow(stream: Stream, settings: Settings) -> float:
    training = Training(Classifier(settings))
    for start in range(0, BEFORE, 10):
        training.update(stream.train[start : start + 10])
    wanted = FOLLOWED * _f1(stream, HeldOutSet(stream, training.classifier))
    changed = Stream(list(map(_swapped, stream.train[BEFORE:])), list(map(_swapped, stream.test)))
    held_out = HeldOutSet(changed, training.classifier)
    for labels in range(10, len(changed.train), 10):
        training.update(changed.train[labels - 10 : labels])
        if labels % STEP == 0 and _f1(changed, held_out) >= wanted:
            return labels
    return np.inf


def _swapped(example: Example) -> Example:
    return replace(example, label=SWAP[example.label or ""])


def _f1(stream: Stream, held_out: HeldOutSet) -> float:
    return held_out.macro_f1(stream.questions[0]) or 0


if __name__ == "__main__":
    typer.run(main)
