"""The six experiments of Demus (2023, table 5.4) on the books stream, as the tables of benchmarks/results/papers.md.

    python -m benchmarks.thesis DATA_FOLDER [--models mlp lstm] [--processes N]

Finished runs are kept in runs/thesis, so a second call only prints.
"""

import argparse
import gzip
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.streams import read_stream
from cl_engine import Settings
from cl_engine.experiment.run import Protocol
from cl_engine.experiment.runs import Runner
from cl_engine.experiment.stream import Stream
from cl_engine.experiment.summary import Json, summarise
from cl_engine.settings import PreprocessingSettings

FOLDER = Path("runs/thesis")
EMBEDDINGS = FOLDER / "books.bin"
SEEDS = {"mlp": 5, "lstm": 2}
BUFFER_SHARE = 0.05
SWEEP_WORDS = 25  # What the LSTM reads of a text in the three sweeps, for a fifth of the cost. Elsewhere it is 250.


class Row(NamedTuple):
    name: str
    changes: Mapping[str, object]
    thesis: Mapping[str, float] = {}  # Its final F1 by model, from its appendix A. For buffers it has only plots.


def replay(size: int = 7, iterations: int = 2, balance: str = "period", selection: str = "random") -> Json:
    buffer = {"buffer.balance": balance, "buffer.selection": selection}
    return {"replay.size": size, "replay.iterations": iterations, **buffer}


def both(mlp: float, lstm: float) -> dict[str, float]:
    return {"mlp": mlp, "lstm": lstm}


BASELINES = "Baselines and the best settings"
TABLES = {
    BASELINES: [
        Row("naive", {"strategy": "naive"}, both(0.509, 0.547)),
        Row("replay, best settings", {}, both(0.618, 0.577)),
        Row("cumulative", {"strategy": "cumulative"}, both(0.649, 0.664)),
    ],
    "Number replayed": [
        Row(str(size), replay(size), both(*thesis))
        for size, thesis in {
            0: (0.509, 0.547), 1: (0.490, 0.514), 3: (0.514, 0.536), 5: (0.536, 0.509),
            7: (0.547, 0.551), 10: (0.566, 0.575), 15: (0.581, 0.567),
        }.items()
    ],
    "Iterations": [
        Row(str(iterations), replay(iterations=iterations), both(*thesis))
        for iterations, thesis in {
            1: (0.539, 0.488), 2: (0.547, 0.551), 5: (0.611, 0.605),
            7: (0.609, 0.595), 9: (0.609, 0.597), 15: (0.584, 0.585),
        }.items()
    ],
    "Buffers": [
        *(Row(f"random, {each}", replay(balance=each)) for each in ("none", "period", "class", "class+period")),
        Row("misclassified, none", replay(balance="none", selection="misclassified")),
        *(
            Row(f"{selection}, {balance}", replay(balance=balance, selection=selection))
            for selection in ("similarity", "centre")
            for balance in ("none", "period", "class")
        ),
        Row("random, period, farthest sampler", replay() | {"buffer.sampler": "farthest"}),
    ],
}  # fmt: skip


def measure(runner: Runner, model: str, changes: Mapping[str, object], seeds: int, processes: int) -> Json:
    common = {"embeddings": str(EMBEDDINGS), "buffer.size": int(BUFFER_SHARE * len(runner.stream.train))}
    runs = [Settings.of(f"thesis-{model}", {**common, **changes, "seed": seed}) for seed in range(seeds)]
    return summarise(runner.records(runs, processes))


def table(runner: Runner, model: str, title: str, processes: int, words: int) -> Iterator[str]:
    yield f"\n| {title}, {model} | thesis | final F1 | mean F1 | largest fall | class range | forgetting | BWT |"
    yield "|---" * 8 + "|"
    shortened = {"lstm.length": words} if model == "lstm" and title != BASELINES else {}
    for row in TABLES[title]:
        chosen = as_one_period(runner) if (model, row.name) == ("lstm", "cumulative") else runner
        result = measure(chosen, model, {**row.changes, **shortened}, SEEDS[model], processes)
        yield f"| {' | '.join([row.name, f'{row.thesis[model]:.3f}' if row.thesis else '', *cells(result)])} |"


def as_one_period(runner: Runner) -> Runner:
    """Cumulative training starts afresh in each period, so its last model can be had without the others."""
    train, test = ([replace(each, period="") for each in split] for split in (runner.stream.train, runner.stream.test))
    return replace(runner, stream=Stream(train, test))


def cells(result: Json) -> list[str]:
    final, curves = result["final"], result["curves"]
    score = f"{final['macro_f1']:.3f} ± {result['spread']['final']['macro_f1']:.3f}"
    if final["bwt"] is None:
        return [score] + [""] * 5
    return [
        score,
        f"{fmean(curves['macro_f1']):.3f}",
        f"{max(0, *(before - after for before, after in pairwise(curves['macro_f1']))):.3f}",
        f"{fmean(curves['class_range']):.3f}",
        f"{final['forgetting_all_rows']:+.3f}",
        f"{final['bwt']:+.3f}",
    ]


def train_embeddings(data: Path) -> None:
    from cl_engine.features.fasttext import train
    from cl_engine.features.preprocessing import Preprocessor

    FOLDER.mkdir(parents=True, exist_ok=True)
    with gzip.open(data / "books-embedding-corpus.txt.gz", "rt", encoding="utf-8") as corpus:
        train(corpus, EMBEDDINGS, Preprocessor(PreprocessingSettings()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=list(SEEDS), default=list(SEEDS))
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--words", type=int, default=SWEEP_WORDS, help="that the LSTM reads in the sweeps")
    arguments = parser.parse_args()
    os.environ.setdefault("NLTK_DATA", str(arguments.data / "nltk_data"))  # Read when NLTK is first imported.
    if not EMBEDDINGS.exists():
        train_embeddings(arguments.data)
    runner = Runner(read_stream(arguments.data, "books"), Protocol(shots=0), FOLDER / "runs", FOLDER)
    svm = measure(runner, "mlp", {"model": "svm", "strategy": "cumulative"}, 1, 1)
    print(f"Cumulative SVM: {svm['final']['macro_f1']:.3f} (thesis 0.655)")
    for model in arguments.models:
        for title in TABLES:
            for line in table(runner, model, title, arguments.processes, arguments.words):
                print(line, flush=True)


if __name__ == "__main__":
    main()
