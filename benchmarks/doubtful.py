"""The search for doubtful labels: python -m benchmarks.doubtful DATA [--only PART] [--preset NAME].

`found`: how many flipped labels are among the most doubtful, and what correcting those gains, in the engine alone.
`served`: the same count through a real server, and how soon it lists them.
`beside`: how much longer ten labels take to be served while a pass is under way.
"""

import statistics
import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.accuracy import embedded
from benchmarks.scoring import macro_f1, print_cells, print_header
from benchmarks.served import LONGEST_WAIT_SECONDS, processor_seconds, served, served_version, wait_slowly
from benchmarks.streams import labels_of, read_stream
from cl_engine import Example, Learner, Settings
from cl_engine.evaluation.folds import Folds
from cl_engine.experiment.stream import Stream
from tests.servers import Client, wait_for

STREAMS = "edos", "news"
LABELS, FLIPPED, CHECKED = 3000, 150, 100
LARGE_IMPORT = 10_000
MOST_UPDATES = 20  # Beside a pass, and after it. More labels would end the rest, and begin the next pass.


def main(
    data: Path,
    preset: Annotated[list[str] | None, typer.Option(help="Both, unless given.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="found, served or beside.")] = None,
    seeds: int = 3,
) -> None:
    streams = {name: read_stream(data, name) for name in STREAMS}
    for part in only or PARTS:
        PARTS[part](streams, preset or ["fast", "balanced"], range(seeds))


def with_flips(stream: Stream, seed: int) -> tuple[list[Example], dict[str | None, Example]]:
    """A sample of the training rows in their order, some with another class, and by id how those should be."""
    random = np.random.default_rng(seed)
    given = [stream.train[at] for at in np.sort(random.choice(len(stream.train), LABELS, replace=False))]
    classes, right = sorted(set(labels_of(given))), {}
    for at in random.choice(LABELS, FLIPPED, replace=False):
        right[given[at].id] = true = given[at]
        given[at] = replace(true, label=str(random.choice([name for name in classes if name != true.label])))
    return given, right


def found(streams: dict[str, Stream], presets: Sequence[str], seeds: range) -> None:
    gains = [f"gain: {which}, {when}" for when in ("learned on", "rebuilt") for which in ("doubtful", "random")]
    print_header("preset", "stream", "flipped among the most doubtful", "F1", *gains, "gain: all flips undone")
    for settings in map(Settings.of, presets):
        for name, stream in streams.items():
            whole = embedded(stream, settings)
            counts, scores = zip(*(_found(whole, settings.changed({"seed": seed})) for seed in seeds), strict=True)
            before, *after = np.mean(scores, axis=0)
            gained = (f"{each - before:+.3f}" for each in after)
            _print(settings.preset, name, ", ".join(map(str, counts)), f"{before:.3f}", *gained)


def _found(stream: Stream, settings: Settings) -> tuple[int, list[float]]:
    given, right = with_flips(stream, settings.seed)
    folds = Folds(settings)
    folds.add(given)
    verdicts = sorted((each for step in folds.judge() for each in step), key=lambda each: each.probability)
    at_random = np.random.default_rng([settings.seed, 1]).choice(LABELS, CHECKED, replace=False)
    checked = [each.id for each in verdicts[:CHECKED]], [given[at].id for at in at_random]
    corrections = [{id: right[id] for id in ids if id in right} for ids in checked]

    def taught(learner: Learner, examples: Sequence[Example]) -> Learner:
        learner.learn(examples)
        return learner

    misled = taught(Learner(settings), given)
    learners = [misled, *(taught(deepcopy(misled), list(own.values())) for own in corrections)]
    learners += [taught(Learner(settings), [own.get(each.id, each) for each in given]) for own in (*corrections, right)]
    return len(corrections[0]), [_f1(learner, stream.test) for learner in learners]


def _f1(learner: Learner, test: Sequence[Example]) -> float:
    vectors = None if test[0].vector is None else np.array([each.vector for each in test])
    return macro_f1(test, [each.label for each in learner.predict([each.text for each in test], vectors=vectors)])


def through_a_server(streams: dict[str, Stream], presets: Sequence[str], seeds: range) -> None:
    print_header("preset", "stream", "flipped among the most doubtful", "from learned until listed", "processor time")
    for preset in presets:
        for name, stream in streams.items():
            counts, *times = zip(*(_served(stream, preset, seed) for seed in seeds), strict=True)
            _print(preset, name, ", ".join(map(str, counts)), *(f"{statistics.median(each):.1f} s" for each in times))


def _served(stream: Stream, preset: str, seed: int) -> tuple[int, float, float]:
    given, right = with_flips(stream, seed)
    with served(preset, "--set", f"seed={seed}", encoded=[each.text for each in given]) as server:
        client = server.client
        client.label(list(map(_body, given)))
        client.settled(LONGEST_WAIT_SECONDS)
        started, used = time.monotonic(), processor_seconds(server)
        wait_slowly(lambda: not _doubtful(client)["unjudged"], pause=0.5)
        seconds, used = time.monotonic() - started, processor_seconds(server) - used
        return sum(each["id"] in right for each in _doubtful(client, CHECKED)["items"]), seconds, used


def beside_learning(streams: dict[str, Stream], presets: Sequence[str], seeds: range) -> None:
    print_header("preset", "pass over 10,000 cases", "updates", "served after: beside a pass", "without", "ratio")
    for preset in presets:
        seconds, beside, alone = zip(*(_beside(streams["edos"], preset, seed) for seed in seeds), strict=True)
        medians = [statistics.median(np.concatenate(delays)) for delays in (beside, alone)]
        took, ratio = f"{statistics.median(seconds):.0f} s", f"{medians[0] / medians[1]:.2f}"
        _print(preset, took, str(sum(map(len, beside))), *(f"{each:.2f} s" for each in medians), ratio)


def _beside(stream: Stream, preset: str, seed: int) -> tuple[float, list[float], list[float]]:
    """The pass is under way from its first stored doubt to its last. As many updates follow in the rest after it."""
    random = np.random.default_rng(seed)
    rows = (_body(stream.train[at]) for at in random.permutation(len(stream.train)))
    with served(preset, encoded=[each.text for each in stream.train]) as server:
        client = server.client
        client.label(list(islice(rows, LARGE_IMPORT)))
        client.settled(LONGEST_WAIT_SECONDS)
        started, beside = time.monotonic(), list[float]()
        wait_slowly(lambda: _doubtful(client)["total"] > 0, pause=0.5)
        while len(beside) < MOST_UPDATES and _doubtful(client)["total"] < LARGE_IMPORT:
            beside.append(_seconds_until_served(client, rows, random))
        wait_slowly(lambda: _doubtful(client)["total"] >= LARGE_IMPORT, pause=0.5)
        seconds, judged = time.monotonic() - started, _doubtful(client)["total"]
        beside.pop()  # The last one may have outlasted the pass.
        alone = [_seconds_until_served(client, rows, random) for _ in beside]
        assert _doubtful(client)["total"] == judged, "Another pass has begun."
    return seconds, beside, alone


def _seconds_until_served(client: Client, rows: Iterator[dict[str, Any]], random: np.random.Generator) -> float:
    time.sleep(random.uniform(0.5, 1))  # So that the labels come at any point of the jobs' rhythm.
    before, started = served_version(client), time.monotonic()
    client.label(list(islice(rows, 10)))
    wait_for(lambda: served_version(client) > before, LONGEST_WAIT_SECONDS)
    return time.monotonic() - started


def _body(example: Example) -> dict[str, Any]:
    return {"id": example.id, "text": example.text, "label": example.label, "split": "train"}


def _doubtful(client: Client, limit: int = 1) -> Any:
    return client.get("/labels", params={"order": "doubtful", "limit": limit}).raise_for_status().json()


def _print(preset: str, *cells: str) -> None:
    print_cells(f"`{preset}`", *cells)


PARTS = {"found": found, "served": through_a_server, "beside": beside_learning}

if __name__ == "__main__":
    typer.run(main)
