"""Embeddings kept on disk between runs, under a hash of their text."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from cl_engine.examples import Example
from cl_engine.features.base import Featurizer

_STEP = 64


def with_vectors(
    examples: Sequence[Example], featurizer: Featurizer, folder: Path, advance: Callable[[int], object] = int
) -> list[Example]:
    """The examples with their `vector` set. `advance` is told how many were done, step by step."""
    if featurizer.embedding is None:
        return list(examples)
    folder.mkdir(parents=True, exist_ok=True)
    done = []
    with closing(sqlite3.connect(folder / f"{featurizer.embedding}.sqlite", timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        for start in range(0, len(examples), _STEP):
            step = examples[start : start + _STEP]
            vectors = _vectors(cache, featurizer, [example.text for example in step])
            done += [replace(each, vector=np.frombuffer(vectors[each.text], np.float32)) for each in step]
            advance(len(step))
    return done


def _vectors(cache: sqlite3.Connection, featurizer: Featurizer, texts: list[str]) -> dict[str, bytes]:
    digests = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in texts}
    query = "SELECT vector FROM vectors WHERE digest = ?"
    known = {text: row[0] for text, digest in digests.items() for row in cache.execute(query, [digest])}
    missing = [text for text in digests if text not in known]
    fresh = {text: vector.tobytes() for text, vector in zip(missing, featurizer.embed(missing), strict=True)}
    with cache:
        cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(digests[text], fresh[text]) for text in fresh])
    return known | fresh
