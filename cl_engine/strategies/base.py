"""What the learner asks of a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from cl_engine.checkpoint import State
from cl_engine.examples import Item


class Strategy(ABC):
    """A way to train a model on a stream. The defaults suit one that remembers nothing."""

    @abstractmethod
    def update(self, new: Sequence[Item]) -> None:
        """Learn one update's examples, which the model has already observed."""

    def update_part(self, new: Sequence[Item], share: float) -> None:
        """Like `update`, if only this share of the update's examples answers the model's question."""
        self.update(new)

    def end_period(self) -> None:  # noqa: B027
        """Where a strategy that trains a period at a time does so. A second call in a row must change nothing."""

    def discard(self, id: str) -> None:  # noqa: B027
        """Never train on this example again."""

    @property
    def items(self) -> Sequence[Item]:
        """The real examples that it holds. The learner stores them and hands them back to `restore`."""
        return ()

    def state(self) -> State:
        return {}

    def restore(self, state: State, items: Sequence[Item]) -> None:  # noqa: B027
        pass
