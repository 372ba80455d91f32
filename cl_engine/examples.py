"""What a learner learns from: an example as the caller gives it, and the item that it becomes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from cl_engine.features.base import Features, Featurizer, Floats, Ints


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its label.

    Learning an `id` a second time corrects it: the earlier example leaves the buffer. `vector` takes the place of the
    text's embedding, when that is cached or when there is no text, as with images.
    """

    text: str
    label: str
    _: KW_ONLY
    id: str | None = None
    period: str = ""
    vector: Floats | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Item:
    """An example as strategies and buffers see it. Classes and periods are numbered from 0 in order of arrival."""

    id: str
    features: Features
    target: int
    period: int


def featurize(featurizer: Featurizer, examples: Sequence[Example]) -> Features:
    fresh = iter(featurizer.embed([example.text for example in examples if example.vector is None]))
    vectors = np.array([next(fresh) if example.vector is None else example.vector for example in examples], np.float32)
    return featurizer.assemble([example.text for example in examples], vectors)


def collate(items: Sequence[Item]) -> tuple[Features, Ints]:
    return Features.join([item.features for item in items]), np.array([item.target for item in items], np.int64)
