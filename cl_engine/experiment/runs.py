"""Many runs on one stream: on several processes, and each kept on disk so that it is never done twice."""

import hashlib
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import torch

from cl_engine.assembly import make_featurizer
from cl_engine.errors import EngineError
from cl_engine.experiment.cache import with_vectors
from cl_engine.experiment.course import TUNING_WORK, tuning_points
from cl_engine.experiment.run import Protocol, Record, run
from cl_engine.experiment.stream import Stream
from cl_engine.files import write_whole
from cl_engine.settings import LOCAL, Settings

Advance = Callable[[int], object]
Progress = Callable[[str, int], Advance]
"""Announces a stage by its name and its number of steps. The answer is told how many steps were done, bit by bit."""


@dataclass(frozen=True)
class Runner:
    stream: Stream
    protocol: Protocol
    folder: Path  # Of the finished runs.
    cache: Path  # Of the embeddings and tuned encoders.

    def records(
        self, runs: Sequence[Settings], processes: int = 1, progress: Progress = lambda name, steps: int
    ) -> list[Record]:
        """A record for each of the settings. The number of processes changes nothing in them but the timings."""
        paths = [self._path(settings) for settings in runs]
        missing = {path: settings for path, settings in zip(paths, runs, strict=True) if not path.exists()}
        self.folder.mkdir(parents=True, exist_ok=True)
        self._fill_cache(list(missing.values()), progress)
        work = {path: self._work(settings) for path, settings in zip(paths, runs, strict=True)}
        advance = progress("Learning", sum(work.values()))
        advance(sum(own for path, own in work.items() if path not in missing))
        if min(processes, len(missing)) > 1:
            _in_parallel(self, missing, min(processes, len(missing)), advance)
        else:
            for path, settings in missing.items():
                self.write(path, settings, advance)
        return [Record.from_json(json.loads(path.read_bytes())) for path in paths]

    def write(self, path: Path, settings: Settings, advance: Advance) -> None:
        featurizer = make_featurizer(settings)
        train, test = (with_vectors(split, featurizer, self.cache) for split in (self.stream.train, self.stream.test))
        stream = replace(self.stream, train=train, test=test)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # Sums depend on the number of threads, and these tensors are too small for more.
        try:
            write_whole(path, json.dumps(asdict(run(settings, stream, self.protocol, advance, self.cache))))
        finally:
            torch.set_num_threads(threads)

    def _work(self, settings: Settings) -> int:
        labels = len(self.stream.train)
        return labels + TUNING_WORK * sum(tuning_points(settings, labels, self.protocol.tunings))

    def _path(self, settings: Settings) -> Path:
        """Named by all that the record depends on."""
        learning = {name: value for name, value in settings.flat().items() if name not in LOCAL}
        features = make_featurizer(settings).version
        identity = json.dumps([version("replaydesk"), self.stream.digest, asdict(self.protocol), features, learning])
        return self.folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.json"

    def _fill_cache(self, runs: Sequence[Settings], progress: Progress) -> None:
        examples = [*self.stream.train, *self.stream.test]
        for featurizer in {each.embedding: each for each in map(make_featurizer, runs) if each.embedding}.values():
            with_vectors(examples, featurizer, self.cache, progress("Embedding", len(examples)))


def _in_parallel(runner: Runner, runs: dict[Path, Settings], processes: int, advance: Advance) -> None:
    context = multiprocessing.get_context("spawn")  # Forking a process that has used torch can hang.
    learned, shown = context.Value("q"), 0
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(processes, context, _start_worker, (runner, learned, lifeline)) as pool, held:
        waiting = {pool.submit(_work, path, settings) for path, settings in runs.items()}
        while waiting:
            done, waiting = wait(waiting, 0.2, FIRST_EXCEPTION)
            advance((now := learned.value) - shown)
            shown = now
            try:
                for future in done:
                    future.result()
            except BrokenProcessPool:
                raise EngineError(
                    "A process of the experiment was killed, perhaps for lack of memory. "
                    "The same command with fewer --processes goes on from the finished runs."
                ) from None
        pool.shutdown()


_write: Callable[[Path, Settings], None]  # In a worker.


def _start_worker(runner: Runner, learned: "Synchronized[int]", lifeline: Connection) -> None:
    """A worker ends as soon as its parent lets go of the lifeline, whether by an error, Ctrl-C or being killed."""

    def advance(count: int) -> None:
        with learned.get_lock():
            learned.value += count

    def follow_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    global _write
    _write = partial(runner.write, advance=advance)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _work(path: Path, settings: Settings) -> None:
    _write(path, settings)
