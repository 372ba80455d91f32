"""The experiments of Lesort et al. (2019), and conditional replay on text, as tables for results/papers.md.

    python -m benchmarks.generative DATA_FOLDER [--tables disjoint banking77] [--seeds N] [--validation]

Finished runs are kept in runs/generative, so a second call only prints.
"""

import argparse
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.streams import VECTORS, read_stream
from cl_engine import Settings
from cl_engine.experiment.images import KINDS, image_stream
from cl_engine.experiment.run import Protocol
from cl_engine.experiment.runs import Runner
from cl_engine.experiment.stream import Stream

Changes = Mapping[str, object]

FOLDER = Path("runs/generative")
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Where Debian's dataset-fashion-mnist puts it.
TABLES = "disjoint", "schedules", "rotations", "permutations", "banking77"
SIZES = {"disjoint": 2000, "rotations": 1000, "permutations": 1000}  # Most images of a task, in each split.
UPDATE = 100  # These strategies only collect in an update, so larger ones just save time.

# A conditional generator is given each class's mean, which a marginal one has to find, so it needs fewer steps.
GENERATIVE: dict[str, Changes] = {
    "marginal, GAN": {"strategy": "marginal", "marginal.generator": "gan"},
    "marginal, WGAN-GP": {"strategy": "marginal", "marginal.generator": "wgan-gp"},
    "conditional, CGAN": {"strategy": "conditional", "conditional.generator": "cgan", "generator.steps": 300},
    "conditional, CVAE": {"strategy": "conditional", "conditional.generator": "cvae", "generator.steps": 300},
}
METHODS: dict[str, Changes] = {
    "no protection": {"strategy": "ewc", "ewc.strength": 0, "ewc.examples": 1},
    "EWC": {"strategy": "ewc"},
    **GENERATIVE,
    "cumulative": {"strategy": "cumulative", "cumulative.passes": 3, "cumulative.batch": 64},
}
SCHEDULES: dict[str, Changes] = {
    f"{name}, {schedule}": {**GENERATIVE[name], "generator.schedule": schedule}
    for schedule, names in {"tenth": GENERATIVE, "constant": ("marginal, WGAN-GP", "conditional, CVAE")}.items()
    for name in names
}
WIDER: Changes = {"generator.components": 64, "generator.steps": 500}  # Each task has all ten classes.
TEXT: Changes = {
    "features": "encoder",
    "mlp.layers": 1,
    "periodic.passes": 5,
    "generator.components": 64,
}
TEXT_METHODS: dict[str, Changes] = {
    "naive": {"strategy": "naive"},
    **{name: changes for name, changes in GENERATIVE.items() if changes["strategy"] == "conditional"},
    "replay, buffer of 500": {"strategy": "replay", "buffer.size": 500},
    "replay, every example kept": {"strategy": "replay"},
}


def measure(stream: Stream, changes: Changes, seeds: int) -> str:
    """Two cells of the final accuracy, on all tasks and on the first, and one of the processor seconds of learning."""
    runs = [Settings.of("images", {**changes, "seed": seed}) for seed in range(seeds)]
    records = Runner(stream, Protocol(shots=0), FOLDER, VECTORS).records(runs)
    on_all = _mean([record.accuracy[-1] or 0 for record in records])
    on_first = _mean([record.accuracy_matrix[-1][0] or 0 for record in records])
    return f"{on_all} | {on_first} | {fmean(sum(record.seconds) for record in records):.0f}"


def table(
    title: str, streams: Mapping[str, Stream], methods: Mapping[str, Changes], common: Changes, seeds: int
) -> Iterator[str]:
    yield f"\n| {title} | " + " | ".join(f"{name}, all | first | seconds" for name in streams) + " |"
    yield "|---" * (1 + 3 * len(streams)) + "|"
    for name, changes in methods.items():
        cells = (measure(stream, {**common, **changes}, seeds) for stream in streams.values())
        yield f"| {name} | {' | '.join(cells)} |"


def lines(title: str, arguments: argparse.Namespace) -> Iterator[str]:
    if title == "banking77":
        stream = read_stream(arguments.data, title)
        if arguments.validation:
            stream = Stream([each for place, each in enumerate(stream.train) if place % 10], stream.train[::10])
        return table(title, {title: stream}, TEXT_METHODS, TEXT, arguments.seeds)
    kind = title if title in KINDS else "disjoint"
    size = arguments.size or SIZES[kind]
    read = partial(image_stream, kind=kind, update_every=UPDATE, size=size, validation=arguments.validation)
    streams = {"MNIST": read(arguments.data / "mnist")}
    if title in KINDS:
        streams["Fashion"] = read(arguments.fashion)
    common = {"update_every": UPDATE, **({} if kind == "disjoint" else WIDER)}
    return table(title, streams, METHODS if title in KINDS else SCHEDULES, common, arguments.seeds)


def _mean(values: list[float]) -> str:
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fashion", type=Path, default=FASHION, help="the folder of FashionMNIST")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--size", type=int, help="images of a task; 55000 gives the paper's")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--validation", action="store_true", help="score on a cut of the training data")
    arguments = parser.parse_args()
    for title in arguments.tables:
        for line in lines(title, arguments):
            print(line, flush=True)


if __name__ == "__main__":
    main()
