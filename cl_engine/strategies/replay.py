"""Experience replay, as in Demus (2023): each update trains on the new examples and a sample of old ones."""

from collections.abc import Sequence

from cl_engine.buffers.base import Buffer
from cl_engine.checkpoint import State
from cl_engine.examples import Item, collate
from cl_engine.models.base import Model
from cl_engine.strategies.base import Strategy


class Replay(Strategy):
    def __init__(self, model: Model, buffer: Buffer, size: int, iterations: int) -> None:
        self._model, self._buffer, self._size, self._iterations = model, buffer, size, iterations

    def update(self, new: Sequence[Item]) -> None:
        self.update_part(new, 1)

    def update_part(self, new: Sequence[Item], share: float) -> None:
        """Replay shrinks with the share. At full size, a rarely answered question would memorise its few answers."""
        old = self._buffer.sample(round(self._size * share), new)
        self._model.fit(*collate([*new, *old]), self._iterations)
        self._buffer.add(new)

    def discard(self, id: str) -> None:
        self._buffer.discard(id)

    @property
    def items(self) -> Sequence[Item]:
        return self._buffer.items

    def state(self) -> State:
        return self._buffer.state()

    def restore(self, state: State, items: Sequence[Item]) -> None:
        self._buffer.restore(state, items)
