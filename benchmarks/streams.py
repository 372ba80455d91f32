"""The public streams and forms, which docs/benchmarks.md describes."""

import csv
import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cl_engine.examples import Example
from cl_engine.experiment.stream import Stream

NAMES = "germeval2018", "gahd", "extremism", "edos", "news", "books", "banking77"
FORMS = "groups", "offence2018", "sexism", "harm", "emotions"
VECTORS = Path("runs/vectors")  # The benchmarks share one cache of embeddings.


def read_rows(data: Path, name: str) -> list[dict[str, Any]]:
    """The lines of a stream or a form, each a body for POST /label."""
    with gzip.open(data / ("forms" if name in FORMS else "streams") / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def read_form(data: Path, name: str) -> Stream:
    form = json.loads((data / "forms" / f"{name}.form.json").read_bytes())
    splits: dict[str, list[Example]] = {"train": [], "test": []}
    for row in read_rows(data, name):
        splits[row["split"]].append(Example(row["text"], answers=row["answers"], id=row["id"], period=row["period"]))
    return Stream(splits["train"], splits["test"], {each["key"]: each["kind"] for each in form["questions"]})


def read_hatecheck(data: Path, language: str) -> tuple[list[Example], list[dict[str, str]]]:
    """The suite's cases, and their rows with all the file's columns."""
    with gzip.open(data / "hatecheck" / f"{language}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [Example(row["test_case"], row["label_gold"]) for row in rows], rows


def labels_of(examples: Iterable[Example]) -> list[str]:
    return [example.label or "" for example in examples]


def read_stream(data: Path, name: str) -> Stream:
    splits: dict[str, list[Example]] = {"train": [], "test": []}
    for row in read_rows(data, name):
        splits[row["split"]].append(Example(row["text"], row["label"], id=row["id"], period=row["period"]))
    return Stream(splits["train"], splits["test"])
