"""The data of an experiment."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cl_engine.examples import Example


@dataclass(frozen=True)
class Stream:
    """Training examples in learning order, and test examples. Both carry their period."""

    train: Sequence[Example]
    test: Sequence[Example]

    @cached_property
    def classes(self) -> list[str]:
        """In the order in which a learner meets them, then those that only the test split has."""
        return list(dict.fromkeys(example.label for split in (self.train, self.test) for example in split))

    @cached_property
    def periods(self) -> list[str]:
        """Ordered as the classes are."""
        return list(dict.fromkeys(example.period for split in (self.train, self.test) for example in split))

    @cached_property
    def digest(self) -> str:
        """Equal only for streams with equal content."""
        digest = hashlib.sha256(str(len(self.train)).encode())
        for each in (*self.train, *self.test):
            digest.update(json.dumps([each.text, each.label, each.id, each.period]).encode())
            digest.update(b"" if each.vector is None else each.vector.tobytes())
        return digest.hexdigest()
