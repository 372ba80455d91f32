"""What a learner learns from: an example as the caller gives it, and the item that it becomes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from cl_engine.errors import EngineError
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

    def __post_init__(self) -> None:
        """A NumPy number or a missing value from a data frame would learn well enough, and spoil the saved model."""
        for name in "text", "label", "id", "period":
            value = getattr(self, name)
            if not isinstance(value, str) and not (name == "id" and value is None):
                raise TypeError(f"An example's {name} must be a string, not {type(value).__name__}.")


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """An example as strategies and buffers see it. Classes and periods are numbered from 0 in order of arrival."""

    id: str
    features: Features
    target: int
    period: int


def featurize(featurizer: Featurizer, examples: Sequence[Example]) -> Features:
    fresh = iter(featurizer.embed([example.text for example in examples if example.vector is None]))
    vectors = np.array([next(fresh) if example.vector is None else example.vector for example in examples], np.float32)
    if not np.isfinite(vectors).all():
        raise EngineError("vector_not_finite", "An example's vector holds NaN or infinity. Leave that example out.")
    return featurizer.assemble([example.text for example in examples], vectors)


def collate(items: Sequence[Item]) -> tuple[Features, Ints]:
    return Features.join([item.features for item in items]), np.array([item.target for item in items], np.int64)
