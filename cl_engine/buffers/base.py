"""What strategies ask of a buffer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from cl_engine.checkpoint import State
from cl_engine.examples import Item


class Buffer(ABC):
    """A bounded store of old examples."""

    @property
    @abstractmethod
    def items(self) -> Sequence[Item]: ...

    @abstractmethod
    def add(self, new: Sequence[Item]) -> None:
        """Offer examples that were just learned. The buffer decides which to keep."""

    @abstractmethod
    def discard(self, id: str) -> None:
        """Drop an example if it is here."""

    @abstractmethod
    def sample(self, size: int, new: Sequence[Item]) -> list[Item]:
        """At most `size` examples to replay beside `new`."""

    @abstractmethod
    def state(self) -> State:
        """Everything but the items, which the learner stores."""

    @abstractmethod
    def restore(self, state: State, items: Sequence[Item]) -> None: ...
