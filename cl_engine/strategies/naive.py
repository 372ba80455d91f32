"""Training on the new examples alone: the lower baseline, which shows how much there is to forget."""

from collections.abc import Sequence

from cl_engine.examples import Item, collate
from cl_engine.models.base import Model
from cl_engine.settings import NaiveSettings
from cl_engine.strategies.base import Strategy


class Naive(Strategy):
    def __init__(self, model: Model, settings: NaiveSettings) -> None:
        self._model, self._settings = model, settings

    def update(self, new: Sequence[Item]) -> None:
        self._model.fit(*collate(new), self._settings.iterations)
