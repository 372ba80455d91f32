"""Damaged files are read or refused with a message, and never crash. FUZZ_ROUNDS=20000 makes a long run."""

import gzip
import io
import json
import os
import zipfile
from contextlib import suppress
from functools import partial
from random import Random

import pandas as pd
import pytest

from app.errors import ServiceError
from app.files.options import ReadOptions
from app.files.readers import read_table, stream_table
from app.files.reading import read_labels, read_reports
from app.labels.form import Form
from tests.app.files.loading import packed, workbook

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
ROWS = [
    {"id": "1", "text": "Rosen blühen", "label": "garden", "days": "monday; friday", "date": "31.12.2025 10:30"},
    {"id": "2", "text": 'a "hot", oven', "label": "kitchen", "days": "", "date": "Dec 30, 2025"},
]
EXPORTED = {"occurred_at": "2025-01-01T00:00:00Z", "period": "2025-01", "split": "train", "officer": "desk"}
EXPORTED |= {"suggested": "garden", "decided_at": "2025-01-02T00:00:00Z", "legal_hold": False, "review_weight": 2.5}
EXPORTED |= {"details": {"site": "forum"}, "urgent": True, "model_version": 3, "copy_of": "0", "review": "agreed"}
EXPORTED |= {"opinions": [{"officer": "one", "answers": {"topic": "garden"}, "time": "2025-01-02", "origin": "random"}]}
CHOICE = {"type": "choices", "from_name": "topic", "value": {"choices": ["garden"]}}
ANNOTATION = {"id": 1, "completed_by": 2, "created_at": "2025-01-01T10:00:00Z", "result": [CHOICE]}
OBJECTS = {
    "rows": ROWS,
    "answers": [{"text": "roses", "answers": {"topic": "garden", "days": ["monday"]}}],
    "annotators": [{"text": "roses", "annotations": [{"user": "one", "label": "garden"}, {"label": "kitchen"}]}],
    "export": [{"id": "1", "text": "roses", "label": "garden"} | EXPORTED],
    "label studio": [{"id": 1, "data": {"text": "roses"}, "annotations": [ANNOTATION]}],
    "label studio, short": [{"id": 1, "text": "roses", "topic": "garden", "annotator": 1, "annotation_id": 1}],
    "prodigy": [{"text": "roses", "accept": ["garden"], "answer": "accept", "_input_hash": 1}],
    "spacy": [{"text": "roses", "cats": {"garden": 0.9, "kitchen": 0.1}}],
}
TABLE = pd.DataFrame(ROWS)
FILES = {
    "commas.csv": TABLE.to_csv(index=False).encode(),
    "semicolons.csv": TABLE.to_csv(index=False, sep=";").encode("cp1252"),
    "tabs.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "columns.json": TABLE.to_json().encode(),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "fasttext.txt": b"__label__garden roses\nhot oven __label__kitchen\n",
    "table.parquet": TABLE.to_parquet(),
    "packed.csv.gz": gzip.compress(TABLE.to_csv().encode(), mtime=0),
    "members.zip": packed({name: json.dumps(ROWS[0] | {"label": name}) for name in ("a.jsonl", "b.jsonl")}),
    "book.xlsx": workbook(cases=[list(ROWS[0]), *(list(row.values()) for row in ROWS)]),
}
PIECES = [*map(str.encode, "\"',;\t\n\r\0[]{}<>&\\\ufeff"), b"\xff", b"\xc3", b"\\ud800", b"9" * 30, b"1e999", b"-1"]
ODD = [None, True, 0, -1, 10**30, 1e308, float("nan"), "", " ", "\ud800", "\0", "9" * 5000, "[", "1e999", "0001-01-01"]
ODD += [[], {}, [[]], [None], [{}], {"": None}, {"choices": 1}, ["a", 1]]


def damaged(data, random):
    if data.startswith(b"PK") and random.random() < 0.7:  # Most damage to a zip only fails its checksum.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = random.choice(list(members))
        return packed(members | {name: damaged(members[name], random)})
    for _ in range(random.choice([1, 1, 2, 5])):
        start = random.randrange(len(data) + 1)
        end, piece = start + random.choice([0, 1, 1, 4, 40]), random.choice(PIECES)
        data = data[:start] + random.choice([piece, b"", random.randbytes(1), data[start:end] * 2]) + data[end:]
    return data


def with_an_odd_value(value, random):
    if not (isinstance(value, list | dict) and value) or random.random() < 0.1:
        return random.choice(ODD)
    copy, key = value.copy(), random.choice(list(value if isinstance(value, dict) else range(len(value))))
    copy[key] = with_an_odd_value(copy[key], random)
    if random.random() < 0.1:
        del copy[key]
    return copy


@pytest.fixture
def read(with_form, tmp_path):
    """Reads a file in every way. Returns whether it gave labels."""
    service = with_form(trainer=False)
    with service.database.reading() as connection:
        readers = read_labels, partial(read_labels, form=Form(connection))
    service.close()

    def read(data, name):
        (tmp_path / name).write_bytes(data)  # For whoever looks into a failure, too.
        with suppress(ServiceError):
            read_reports(data, name, ReadOptions())
        with suppress(ServiceError):
            list(stream_table(tmp_path / name, ReadOptions()).records())
        rows = []
        for reader in readers:
            with suppress(ServiceError):
                rows += reader(data, name, ReadOptions()).rows
        return bool(rows)

    return read


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes(read, name):
    assert read(FILES[name], name)
    for seed in range(ROUNDS):
        read(damaged(FILES[name], Random(seed)), name)


@pytest.mark.parametrize("tool", OBJECTS)
def test_odd_values(read, tool):
    assert read(json.dumps(OBJECTS[tool]).encode(), "file.json")
    for seed in range(ROUNDS):
        random = Random(seed)
        read(json.dumps(with_an_odd_value(OBJECTS[tool] * random.randint(1, 2), random)).encode(), "file.json")


@pytest.mark.parametrize("stray", [b"\0", b"\xff"])
def test_a_stray_byte_in_a_file_with_two_possible_delimiters(stray):
    data = b"one, two;x\nthree, fo" + stray + b"ur;y\nfive, six;x\n"
    assert read_table(data, "file.csv", ReadOptions(encoding="utf-8"), labelled=True).width == 2


def test_a_parquet_file_whose_columns_disagree_about_their_names():
    with pytest.raises(ServiceError, match="damaged"):
        read_labels(FILES["table.parquet"].replace(b"\x05label", b"\x05title", 1), "file.parquet", ReadOptions())
