"""Tune each peer on the validation cut, then score its best settings on the test rows.

python -m benchmarks.accuracy_peers DATA
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.peers import GRIDS, Peer, Predict
from benchmarks.scoring import macro_f1, print_header, print_row, validation
from benchmarks.streams import NAMES, read_stream
from cl_engine.experiment.stream import Stream


def main(data: Path) -> None:
    tried = [(name, peer) for name, grid in GRIDS.items() for peer in grid]
    scores = _scores([peer for _, peer in tried], (validation(data, name) for name in NAMES))
    _print("validation", tried, scores)
    best = {tried[place][0]: tried[place][1] for place in scores.mean(axis=1).argsort()}  # A later one wins.
    chosen = [(name, best[name]) for name in GRIDS]
    _print("test", chosen, _scores([peer for _, peer in chosen], (read_stream(data, name) for name in NAMES)))


def _scores(peers: Sequence[Peer], streams: Iterable[Stream]) -> NDArray[np.float64]:
    """(peers, streams)"""
    columns = []
    for stream in streams:
        texts = [example.text for example in stream.test]
        columns.append([macro_f1(stream.test, peer(stream.train)(texts)) for peer in peers])
    return np.array(columns).T


def _print(title: str, peers: Sequence[tuple[str, partial[Predict]]], scores: NDArray[np.float64]) -> None:
    print_header(title, *NAMES, "mean")
    for (name, peer), row in zip(peers, scores, strict=True):
        print_row(f"{name} ({', '.join(f'{key}={value}' for key, value in peer.keywords.items())})", row)


if __name__ == "__main__":
    typer.run(main)
