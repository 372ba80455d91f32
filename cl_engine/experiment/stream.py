"""The data of an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

from cl_engine.examples import Example


@dataclass(frozen=True)
class Stream:
    """Training examples in learning order, and test examples. Both carry their period."""

    train: Sequence[Example]
    test: Sequence[Example]
