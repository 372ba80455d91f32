"""The names that --map gives a file's classes."""

from collections.abc import Iterator, Mapping, Sequence

from app.errors import Invalid
from app.labels.form import Question, question_named
from app.text import clean, name_key
from app.wording.message import Message, Option


class Renaming:
    """OLD=NEW holds in every question, and KEY:OLD=NEW in that one, where it wins."""

    def __init__(self, mapping: Mapping[str, str], questions: Sequence[Question]) -> None:
        self._mapping, self._used = mapping, set[str]()
        self._olds: dict[tuple[str | None, str], str] = {}  # By question and name, the key in `mapping`.
        for old in mapping:
            self._olds[None, name_key(clean(old))] = old
            prefix, _, name = clean(old).partition(":")
            if name and (question := question_named(prefix, questions)):
                self._olds[question.key, name_key(name)] = old

    def check(self) -> None:
        if not all(map(str.strip, self._mapping.values())):
            raise Invalid("bad_map", "{option} needs a name on both sides, as in Hass=hate.", option=Option("map"))

    def renames(self, key: str, name: str) -> bool:
        return self._old(key, name) is not None

    def renamed(self, key: str, name: str, *, counts: bool = True) -> str:
        if (old := self._old(key, name)) is None:
            return name
        if counts:
            self._used.add(name_key(old))
        return clean(self._mapping[old]).strip()

    def notes(self) -> Iterator[Message]:
        for old in self._mapping:
            if name_key(old) not in self._used:
                yield Message(
                    "map_unused", "{option}: no row has the label {label!r}.", option=Option("map"), label=old
                )

    def _old(self, key: str, name: str) -> str | None:
        if not (self._olds and name):
            return None
        return self._olds.get((key, name_key(name)), self._olds.get((None, name_key(name))))
