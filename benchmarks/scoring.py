"""What the accuracy benchmarks share: the validation cut, the scores and the form of their tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score

from benchmarks.streams import labels_of, read_stream
from cl_engine import Example
from cl_engine.experiment.stream import Stream


def validation(data: Path, name: str) -> Stream:
    """The stream's training rows, with every fourth standing in for the test rows.

    In `books` it is every fourth period, because rows of one book lie together and its test authors are unseen.
    """
    rows = read_stream(data, name).train
    periods = list(dict.fromkeys(row.period for row in rows))
    held = [periods.index(row.period) % 4 == 1 if name == "books" else at % 4 == 3 for at, row in enumerate(rows)]
    return Stream(
        train=[row for row, out in zip(rows, held, strict=True) if not out],
        test=[row for row, out in zip(rows, held, strict=True) if out],
    )


def macro_f1(examples: Sequence[Example], answers: Sequence[str | None]) -> float:
    truth = labels_of(examples)
    return float(f1_score(truth, list(answers), labels=sorted(set(truth)), average="macro", zero_division=0))


def calibration_error(confidences: ArrayLike, hits: ArrayLike) -> float:
    """The gap between confidence and accuracy in ten bins of equal width, weighted by their sizes."""
    claimed = np.asarray(confidences, float)
    gaps = np.bincount((claimed * 10).astype(int).clip(max=9), claimed - np.asarray(hits))
    return float(np.abs(gaps).sum() / len(claimed))


def print_header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def print_cells(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_row(name: str, figures: Iterable[float], *, mean: bool = True) -> None:
    """A row of a Markdown table. NaN stands for a figure that does not exist, and is left out of the mean."""
    cells = list(figures)
    known = [cell for cell in cells if not np.isnan(cell)]
    cells += [float(np.mean(known)) if known else np.nan] * mean
    print_cells(name, *("–" if np.isnan(cell) else f"{cell:.3f}" for cell in cells))
