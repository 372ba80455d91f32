"""A real server on a temporary folder, for the benchmarks that go through HTTP."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from app.database.batches import insert_new
from app.database.opening import locate, open_database
from app.database.tables import vectors
from app.labels.texts import store_texts
from benchmarks.streams import VECTORS
from cl_engine import Example, Settings
from cl_engine.assembly import make_featurizer
from cl_engine.experiment.cache import with_vectors
from tests.servers import Process


@contextmanager
def served(preset: str, *flags: str, encoded: Sequence[str] = ()) -> Iterator[Process]:
    """The texts in `encoded` start out in the server's cache of embeddings, copied from the benchmarks' own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if encoded:
            _fill_cache(folder, preset, encoded)
        with Process(folder / "log", "--data-dir", folder, "--preset", preset, *flags) as server:
            yield server


def _fill_cache(folder: Path, preset: str, texts: Sequence[str]) -> None:
    featurizer = make_featurizer(Settings.of(preset))
    examples = with_vectors([Example(text, "") for text in texts], featurizer, VECTORS)
    with open_database(locate(folder, None)).writing() as connection:
        ids = store_texts(connection, texts)
        rows = [
            {"text_id": ids[example.text], "embedding": featurizer.embedding, "vector": example.vector.tobytes()}
            for example in examples
            if example.vector is not None
        ]
        insert_new(connection, vectors, rows)
