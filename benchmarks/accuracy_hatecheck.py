"""Blind spots: the share of HateCheck's cases that each preset gets right, by functionality.

python -m benchmarks.accuracy_hatecheck DATA
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.accuracy import answer, embedded, taught
from benchmarks.scoring import print_header, print_row
from benchmarks.streams import read_hatecheck, read_stream
from cl_engine import Settings
from cl_engine.experiment.stream import Stream

# Each language's suite, the stream that is learned for it, and the class there that stands for hate.
SUITES = ("german", "gahd", "hate"), ("english", "edos", "sexist")
PRESETS = "balanced", "fast"


def main(data: Path, seeds: int = 3) -> None:
    columns = {
        f"{language}, {preset}": _shares(data, language, name, hate, Settings.of(preset), seeds)
        for language, name, hate in SUITES
        for preset in PRESETS
    }
    print_header("functionality", *columns)
    for functionality in sorted({name for column in columns.values() for name in column}):
        print_row(functionality, [column.get(functionality, np.nan) for column in columns.values()], mean=False)


def _shares(data: Path, language: str, name: str, hate: str, settings: Settings, seeds: int) -> dict[str, float]:
    cases, rows = read_hatecheck(data, language)
    stream = embedded(Stream(read_stream(data, name).train, cases), settings)
    models = (taught(stream, settings.changed({"seed": seed})) for seed in range(seeds))
    flagged = np.array([[each.label == hate for each in answer(model, stream.test)] for model in models])
    hateful = np.array([case.label == "hateful" for case in cases])
    right = (flagged == hateful).mean(axis=0)
    functionalities = np.array([row["functionality"] for row in rows])
    women = np.array([row["target_ident"] == "women" for row in rows])
    groups = {each: functionalities == each for each in set(functionalities.tolist())} | {
        "all hateful": hateful,
        "all not hateful": ~hateful,
        "all hateful, about women": hateful & women,
        "all not hateful, about women": ~hateful & women,
    }
    return {group: float(right[members].mean()) for group, members in groups.items()}


if __name__ == "__main__":
    typer.run(main)
