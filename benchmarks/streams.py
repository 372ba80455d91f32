"""The public streams, which docs/benchmarks.md describes."""

import gzip
import json
from pathlib import Path

from cl_engine.examples import Example
from cl_engine.experiment.stream import Stream

NAMES = "germeval2018", "gahd", "extremism", "edos", "news", "books", "banking77"
VECTORS = Path("runs/vectors")  # The benchmarks share one cache of embeddings.


def read_rows(data: Path, name: str) -> list[dict[str, str]]:
    """The stream's lines, each a body for POST /label."""
    with gzip.open(data / "streams" / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def read_stream(data: Path, name: str) -> Stream:
    sides: dict[str, list[Example]] = {"train": [], "test": []}
    for row in read_rows(data, name):
        sides[row["split"]].append(Example(row["text"], row["label"], id=row["id"], period=row["period"]))
    return Stream(**sides)
