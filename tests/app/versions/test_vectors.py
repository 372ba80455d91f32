from pathlib import Path

import numpy as np
import psycopg
import pytest
from sqlalchemy import select

from app.database.opening import locate, open_database
from app.database.tables import vectors
from app.labels.texts import delete_unused_texts, store_texts
from app.versions.vectors import vectors_for
from cl_engine import Settings
from cl_engine.assembly import make_featurizer


@pytest.fixture
def featurizer(tiny_encoder):
    return make_featurizer(Settings.of("balanced", {"encoder": str(tiny_encoder)}))


def with_texts(url):
    database = open_database(locate(Path(), url))
    with database.writing() as connection:
        ids = store_texts(connection, ["roses", "the oven"])
    return database, {id: text for text, id in ids.items()}


def cached(database):
    with database.reading() as connection:
        return {row.text_id: np.frombuffer(row.vector, "<f4").tolist() for row in connection.execute(select(vectors))}


def test_each_vector_is_cached_under_its_text_unless_that_was_erased(database_url, featurizer):
    database, wanted = with_texts(database_url)
    found = vectors_for(database, featurizer, wanted | {99: "erased meanwhile"})
    assert found.keys() == {*wanted, 99}
    assert cached(database) == {id: found[id].tolist() for id in wanted}


def test_vectors_are_cached_during_an_erasure_which_holds_the_logs_lock_but_not_for_its_text(postgres, featurizer):
    database, wanted = with_texts(postgres.new_database())
    erased, kept = wanted
    with database.writing() as connection:
        delete_unused_texts(connection, [erased])
        assert vectors_for(database, featurizer, wanted).keys() == {erased, kept}
    assert cached(database).keys() == {kept}


def test_a_vector_that_another_process_cached_meanwhile_is_kept(postgres, featurizer, monkeypatch):
    database, wanted = with_texts(url := postgres.new_database())
    first, embed = min(wanted), featurizer.embed

    def overtaken(texts):
        with psycopg.connect(url) as other:
            other.execute("INSERT INTO vectors VALUES (%s, %s, %s)", (first, featurizer.embedding, bytes(4)))
        return embed(texts)

    monkeypatch.setattr(featurizer, "embed", overtaken)
    vectors_for(database, featurizer, wanted)
    assert cached(database).keys() == wanted.keys()
    assert cached(database)[first] == [0]
