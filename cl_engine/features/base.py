"""What a featurizer gives to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


class Words(NamedTuple):
    """A batch's words of letters or digits. They are among its tokens too."""

    buckets: NDArray[Any]
    texts: NDArray[Any]  # The row of each.
    are_spaced: NDArray[np.bool_]  # False from Thai on in Unicode, since many of those scripts have no blanks.


@dataclass(frozen=True, slots=True)
class Features:
    """A batch of texts as numbers: a vector each, and a run of tokens each. Either part may be empty.

    vectors: (texts, width)
    tokens:  (sum of lengths, ...), the runs end to end: hashed n-grams, or word vectors for a sequence model
    lengths: (texts,)
    words:   only as they come from the featurizer; learning does not need them, and parts and joins have none
    """

    vectors: Floats
    tokens: NDArray[Any]
    lengths: Ints
    words: Words | None = None

    @classmethod
    def of_vectors(cls, vectors: Floats) -> Self:
        return cls(vectors, np.empty(0, np.int32), np.zeros(len(vectors), np.int64))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([batch.vectors for batch in batches]),
            np.concatenate([batch.tokens for batch in batches]),
            np.concatenate([batch.lengths for batch in batches]),
        )

    def split(self) -> list[Self]:
        """A batch of one for each text. They are copies, so that keeping one does not keep all."""
        ends = np.cumsum(self.lengths).tolist()
        return [
            type(self)(self.vectors[[row]], self.tokens[end - self.lengths[row] : end].copy(), self.lengths[[row]])
            for row, end in enumerate(ends)
        ]

    def __len__(self) -> int:
        return len(self.lengths)


class Featurizer:
    """A frozen, stateless map from texts to features, safe to share between threads.

    This base class has no view of text: it passes on the vectors that it is given, such as images.
    """

    version = "vectors"  # Changes whenever the features would. Checkpoints carry it.
    embedding: str | None = None  # The version of `embed` alone, which cached vectors carry. None if not worth caching.
    widths: tuple[int, ...] = ()  # Of the blocks that `embed` puts side by side.

    def embed(self, texts: Sequence[str]) -> Floats:
        """The costly part of the features, which callers may cache: (texts, sum of widths)."""
        return np.empty((len(texts), 0), np.float32)

    def assemble(self, texts: Sequence[str], vectors: Floats) -> Features:
        return Features.of_vectors(vectors)

    def __call__(self, texts: Sequence[str], vectors: Floats | None = None) -> Features:
        return self.assemble(texts, self.embed(texts) if vectors is None else vectors)
