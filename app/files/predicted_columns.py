"""The columns that a prediction adds to a row."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

from app.files.columns import column_key
from app.serving.snapshot import Snapshot


class _Column(NamedTuple):
    name: str
    question: str
    field: str  # Of the question's reply.
    label: str | None = None  # The class, in a column of scores.


class PredictedColumns:
    """No column is called `label`, so that a later import does not take the model's answers for an officer's."""

    def __init__(self, snapshot: Snapshot, taken: Sequence[str], *, scores: bool) -> None:
        """If a name is `taken`, as in a file that was predicted before, all names get a number."""
        self._columns = list(_columns(snapshot, scores))
        used, endings = set(map(column_key, taken)), chain([""], (f"_{number}" for number in count(2)))
        choices = ([column.name + ending for column in self._columns] for ending in endings)
        self.names = next(names for names in choices if used.isdisjoint(map(column_key, names)))

    def cells(self, reply: dict[str, Any] | None) -> Iterator[object]:
        """From what POST /predict answers. They are empty for a question that does not apply or is not learned."""
        for _, question, field, label in self._columns:
            own = reply["answers"][question] if reply and "answers" in reply else reply
            if own and own.get("applies", True) and own["scores"]:
                yield own[field] if label is None else own[field][label]
            else:
                yield None


def _columns(snapshot: Snapshot, scores: bool) -> Iterator[_Column]:
    is_plain = snapshot.form.is_plain
    for question, served in snapshot.questions.items():
        if served.question.retired:
            continue
        if served.question.kind == "many":
            yield _Column(f"predicted_{question}", question, "labels")
        else:
            yield _Column(f"predicted_{question}", question, "label")
            for field in "confidence", "uncertain":
                yield _Column(field if is_plain else f"{field}_{question}", question, field)
        for label in served.labels if scores else ():
            yield _Column(f"score_{label}" if is_plain else f"score_{question}_{label}", question, "scores", label)
