"""What a version writes: python -m benchmarks.versions DATA [--stream NAME] [--learned N --classes N].

Each update of ten labels is a version of `fast`. It is stored as changes, or as a new base once the changes since the
last base would outweigh it. With --learned, the stream is `like_news` and so many labels are learned beforehand;
100,000 fill the tables and the buffer.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean

import typer

from benchmarks.scoring import print_header
from benchmarks.stores import like_news
from benchmarks.streams import read_stream
from cl_engine import Example, Settings
from cl_engine.checkpoint import assemble, pack
from cl_engine.classifier import Classifier
from cl_engine.training import Training

BULK = 500  # Labels in each update before the measured ones, which builds as large a model far sooner.


@dataclass(frozen=True)
class Version:
    base: bool
    size: int
    writing: float  # CPU seconds, as is the next.
    loading: float  # Onto the version before it.


def main(
    data: Path, stream: str = "banking77", learned: int = 0, classes: int = 77, versions: int = 1000, half_life: int = 0
) -> None:
    training = Training(Classifier(Settings.of("fast", {"half_life": half_life})))
    rows: Iterable[Example] = read_stream(data, stream).train
    if learned:
        rows = (Example(row["text"], row["label"], id=row["id"]) for row in like_news(data, learned, classes))
    examples = list(islice(rows, learned + 10 * versions))
    for start in range(0, learned, BULK):
        training.update(examples[start : min(start + BULK, learned)])
    written = store_each_update(training, examples[learned:])
    print_header("stored as", "versions", "MB each", "largest, MB", "ms to write", "ms to load")
    bases, changes = [each for each in written if each.base], [each for each in written if not each.base]
    for name, chosen in ("base", bases), ("changes", changes), ("either", written):
        if chosen:
            sizes = [each.size / 1e6 for each in chosen]
            writing, loading = mean(each.writing for each in chosen), mean(each.loading for each in chosen)
            print(
                f"| {name} | {len(chosen)} | {mean(sizes):.2f} | {max(sizes):.2f} "
                f"| {1000 * writing:.0f} | {1000 * loading:.0f} |"
            )
    print(f"\nThe last version as a single file: {len(training.to_bytes(with_features=False)) / 1e6:.2f} MB")


def store_each_update(training: Training, examples: list[Example]) -> list[Version]:
    written, state = [], None
    allowance = 0  # Bytes of changes that may still follow the last base.
    for start in range(0, len(examples), 10):
        training.update(examples[start : start + 10])
        began = time.process_time()
        base = training.changes_size() > allowance
        chunks = list(training.whole() if base else training.changes())
        stored = time.process_time()
        state = assemble(chunks, state)
        size = sum(map(len, chunks))
        written.append(Version(base, size, stored - began, time.process_time() - stored))
        allowance = size if base else allowance - size
    if state is None or pack(state) != training.to_bytes(with_features=False):
        raise SystemExit("The stored versions do not add up to the model.")
    return written


if __name__ == "__main__":
    typer.run(main)
