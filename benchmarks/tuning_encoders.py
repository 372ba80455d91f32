"""What each encoder costs on one thread: a prediction before and after tuning, and a tuning's time, memory and result.

python -m benchmarks.tuning_encoders DATA [ENCODER]...

A tuning's minutes are reckoned from some of its steps, and from embedding some of its texts.
"""

import resource
import statistics
import timeit
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.scoring import print_cells, print_header
from benchmarks.streams import read_stream
from cl_engine import Settings
from cl_engine.assembly import published_encoder
from cl_engine.features.encoder import Encoder
from cl_engine.settings import ENCODER
from cl_engine.tuning.fine_tuning import FineTuning
from cl_engine.tuning.trial import is_kept_out

ENCODERS = ENCODER, "deepset/gbert-base", "FacebookAI/xlm-roberta-base"
LABELS, TIMED_STEPS, TIMED_TEXTS = 5000, 5, 100


def _milliseconds(encoder: Encoder, texts: Sequence[str]) -> str:
    return f"{1000 * statistics.median(timeit.timeit(partial(encoder, [text]), number=1) for text in texts):.0f}"


def _costs(data: Path, name: str) -> list[str]:
    torch.set_num_threads(1)
    settings, rows = Settings.of("accurate", {"encoder": name}), read_stream(data, "germeval2018").train[:LABELS]
    seen = [replace(row, id=str(place)) for place, row in enumerate(rows) if not is_kept_out(row.text)]
    published, texts = published_encoder(settings), [row.text for row in rows[:TIMED_TEXTS]]
    tuning = FineTuning(settings, published, seen)
    tuning.step()  # The first also makes the optimiser's moments.
    seconds = timeit.timeit(tuning.step, number=TIMED_STEPS) * tuning.steps / TIMED_STEPS
    tuned = tuning.result()
    seconds += timeit.timeit(partial(tuned, texts), number=1) * LABELS / TIMED_TEXTS
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    stored = sum(each.nbytes for each in tuned.state()["weights"].values())
    tuning_costs = f"{seconds / 60:.0f}", f"{peak / 1e9:.1f}", f"{stored / 1e6:.0f}"
    return [_milliseconds(published, texts), _milliseconds(tuned, texts), *tuning_costs]


def main(data: Path, encoders: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    print_header("encoder", "ms a text", "ms a text, tuned", f"minutes for {LABELS:,} tweets", "GB", "MB stored")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # So that each has a peak memory of its own.
        for name in encoders or ENCODERS:
            print_cells(name.partition("@")[0], *pool.submit(_costs, data, name).result())


if __name__ == "__main__":
    typer.run(main)
