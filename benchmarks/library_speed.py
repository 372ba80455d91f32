"""The presets' speed as a library, beside their peers. The contenders take turns, so that load falls on all alike.

python -m benchmarks.library_speed DATA
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from sentence_transformers import SentenceTransformer

from benchmarks.peers import vowpal_wabbit
from benchmarks.scoring import print_header
from benchmarks.streams import read_form, read_stream
from cl_engine import Example, Learner, Settings
from cl_engine.experiment.stream import Stream

Contenders = dict[str, Callable[[Sequence[str]], object]]


def main(data: Path, stream: str = "germeval2018") -> None:
    torch.set_num_threads(1)
    rows = read_stream(data, stream)
    texts = [example.text for example in rows.test]
    print_header("texts a call", "contender", "texts a second", "times slower than ours")
    fast = _fast(rows)
    race(fast, texts, size=100, rounds=10)
    race(fast, texts[:1000], size=1, rounds=3)
    race(_balanced(rows), texts[:150], size=1, rounds=2)
    race(five_questions(data), texts[:150], size=1, rounds=2)


def race(contenders: Contenders, texts: Sequence[str], *, size: int, rounds: int) -> None:
    """The first contender is ours. Each has one round to warm up, and turns last 100 texts."""
    seconds = np.zeros((1 + rounds, len(contenders)))
    for spent in seconds:
        for turn in (texts[start : start + 100] for start in range(0, len(texts), 100)):
            for place, predict in enumerate(contenders.values()):
                began = time.process_time()
                for start in range(0, len(turn), size):
                    predict(turn[start : start + size])
                spent[place] += time.process_time() - began
    means = seconds[1:].mean(axis=0)
    for name, mean in zip(contenders, means, strict=True):
        print(f"| {size} | {name} | {len(texts) / mean:,.0f} | {mean / means[0]:.2f} |", flush=True)


def _fast(stream: Stream) -> Contenders:
    learner = Learner(Settings.of("fast"))
    learner.learn(stream.train)
    peer = partial(vowpal_wabbit, stream.train, rate=0.5, balance=1)
    return {
        "`fast`": learner.predict,
        "Vowpal Wabbit, words and character 4-grams": peer(characters=True),
        "Vowpal Wabbit, words only": peer(characters=False),
    }


def _balanced(stream: Stream) -> Contenders:
    learner = Learner(Settings.of("balanced"))
    learner.learn(stream.train[:100])  # Its speed does not depend on how much it has learned.
    name, _, revision = learner.settings.encoder.partition("@")
    peer = SentenceTransformer(name, revision=revision, device="cpu")
    return {"`balanced`": learner.predict, "sentence-transformers, encoding only": lambda texts: peer.encode([*texts])}


def five_questions(data: Path) -> Contenders:
    """The three of `sexism`, and from two other forms the questions of the kind `many`, with 6 and 28 classes."""
    sexism, groups, emotions = (read_form(data, name).train[:300] for name in ("sexism", "groups", "emotions"))
    one, five = Learner("balanced"), Learner("balanced")
    one.learn(_only("sexist", sexism))
    five.learn([*sexism, *_only("groups", groups), *emotions])
    return {"`balanced`, one question": one.predict, "`balanced`, five questions": five.predict}


def _only(key: str, examples: Sequence[Example]) -> list[Example]:
    return [replace(example, answers={key: example.given(key).get(key)}) for example in examples]


if __name__ == "__main__":
    typer.run(main)
