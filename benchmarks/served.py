"""For the benchmarks that go through HTTP: a real server on a temporary folder, and ways to watch it."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from app.database.batches import batches, insert_new
from app.database.opening import locate, open_database
from app.database.tables import vectors
from app.labels.texts import store_texts
from benchmarks.streams import VECTORS
from cl_engine import Example, Settings
from cl_engine.assembly import make_featurizer
from cl_engine.experiment.cache import with_vectors
from tests.servers import Client, Process

LONGEST_WAIT_SECONDS = 3600


@contextmanager
def served(preset: str, *flags: str, encoded: Sequence[str] = ()) -> Iterator[Process]:
    """The texts in `encoded` start out in the server's cache of embeddings, copied from the benchmarks' own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if encoded:
            _fill_cache(folder, preset, encoded)
        with Process(folder / "log", "--data-dir", folder, "--preset", preset, *flags) as server:
            yield server


def served_version(client: Client) -> int:
    return int(client.post("/predict", json={"text": "roses"}).json()["model_version"])


def scores_of(client: Client, texts: Sequence[str]) -> list[dict[str, float]]:
    """For more texts than one request should hold."""
    return [each for batch in batches(texts, 100) for each in client.scores(batch)]


def processor_seconds(server: Process) -> float:
    assert server.process
    user, system = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def wait_slowly(condition: Callable[[], object], pause: float) -> float:
    """Returns the seconds waited. It asks only every `pause` seconds, since each request costs the server time."""
    started = time.monotonic()
    while not condition():
        if time.monotonic() > started + LONGEST_WAIT_SECONDS:
            raise TimeoutError(f"Gave up waiting after {LONGEST_WAIT_SECONDS} s.")
        time.sleep(pause)
    return time.monotonic() - started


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
