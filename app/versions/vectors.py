"""Stored texts as the engine's examples, each embedded once and then read from the cache."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import case, exists, literal, select

from app.database.batches import batches, inserting_new, rows_in
from app.database.connection import Database
from app.database.tables import cases, texts, tunings, vectors
from app.versions.tunings import IS_STANDING
from cl_engine import Example
from cl_engine.features.base import Featurizer, Floats

_ENCODED_AT_ONCE = 50  # So that an interruption loses little.


def vectors_for(database: Database, featurizer: Featurizer, wanted: Mapping[int, str]) -> dict[int, Floats]:
    """The embeddings of texts, by text id. Empty if the featurizer has none worth caching."""
    if featurizer.embedding is None:
        return {}
    cached = select(vectors.c.text_id, vectors.c.vector).where(vectors.c.embedding == featurizer.embedding)
    with database.reading() as connection:
        stored = rows_in(connection, cached, vectors.c.text_id, wanted)
        found = {row.text_id: np.frombuffer(row.vector, "<f4") for row in stored}
    for batch in batches([text_id for text_id in wanted if text_id not in found], _ENCODED_AT_ONCE):
        found.update(zip(batch, featurizer.embed([wanted[text_id] for text_id in batch]).astype("<f4"), strict=True))
        _cache(database, featurizer.embedding, {text_id: found[text_id] for text_id in batch})
    return found


def _cache(database: Database, embedding: str, new: Mapping[int, Floats]) -> None:
    """Store the vectors of those texts that still exist and are not being erased, unless their encoder is done with.

    An erasure that comes second waits for this statement's locks on the texts, and then deletes their vectors too.
    """
    vector = case({text_id: literal(each.tobytes()) for text_id, each in new.items()}, value=texts.c.id)
    rows = select(texts.c.id, literal(embedding), vector).where(texts.c.id.in_(new)).order_by(texts.c.id)
    is_tuned = exists().where(tunings.c.embedding == embedding)  # A repeated tuning may give the same encoder.
    rows = rows.where(~is_tuned | is_tuned.where(IS_STANDING))
    unerased = rows.with_for_update(read=True, key_share=True, skip_locked=True)
    with database.autocommitting() as connection:
        connection.execute(inserting_new(connection, vectors).from_select(["text_id", "embedding", "vector"], unerased))


def case_examples(database: Database, featurizer: Featurizer, case_ids: Sequence[int]) -> list[Example]:
    """The cases' texts and vectors, without labels. A case that was erased meanwhile has an empty text."""
    query = select(cases.c.id, cases.c.text_id, texts.c.text).join(texts)
    with database.reading() as connection:
        rows = {row.id: row for row in rows_in(connection, query, cases.c.id, case_ids)}
    known = vectors_for(database, featurizer, {row.text_id: row.text for row in rows.values()})
    return [
        Example(row.text, "", vector=known.get(row.text_id)) if (row := rows.get(id)) else Example("", "")
        for id in case_ids
    ]
