"""The texts and answers that a learner has learned. One that tunes its encoder needs them to learn them again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from cl_engine.checkpoint import State
from cl_engine.examples import Example, Given


class Transcript:
    """Each example once, with its current answers by question, in the order in which they were last changed."""

    def __init__(self) -> None:
        self._examples: dict[str | None, Example] = {}
        self._numbered = 0

    @property
    def examples(self) -> list[Example]:
        return [example for example in self._examples.values() if example.answers]

    def identified(self, example: Example) -> Example:
        """With an id, by which a buffer's item can be found here."""
        self._numbered += example.id is None
        return replace(example, id=f"\0{self._numbered}") if example.id is None else example

    def add(self, example: Example, first: str) -> None:
        earlier = self._examples.pop(example.id, None)
        answers = {**(earlier.given(first) if earlier else {}), **example.given(first)}
        copied = {key: _copied(answer) for key, answer in answers.items() if answer is not None}
        self._examples[example.id] = replace(example, label=None, answers=copied, vector=None)

    def state(self) -> State:
        rows = [[each.id, each.text, each.answers, each.period, float(each.weight)] for each in self.examples]
        return {"examples": rows, "numbered": self._numbered}

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls()
        self._numbered = state["numbered"]
        for id, text, answers, period, weight in state["examples"]:
            self._examples[id] = Example(text, answers=answers, id=id, period=period, weight=weight)
        return self


def _copied(answer: Given) -> Given:
    """In a form that JSON has, and that the caller cannot change afterwards."""
    if isinstance(answer, Mapping):
        return {name: bool(chosen) for name, chosen in answer.items()}
    return answer if isinstance(answer, str) else list(answer)
