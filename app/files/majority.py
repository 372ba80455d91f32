"""From several annotators' opinions on a text to the answers of its case."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from app.files.lists import Names
from app.files.rows import NamesByKey, Row, RowOpinion
from app.labels.form import Question
from app.labels.opinions import ReviewState
from app.text import name_key


@dataclass(frozen=True)
class Majority:
    answers: NamesByKey
    tied: frozenset[str]  # The keys of the questions in which the earliest opinion decided.


class Vote:
    """Counts opinions by these questions. Two names of one class are one answer."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self._questions = {each.key: each for each in questions}
        self._keys = {each.id: each.key for each in questions}
        self._classes: dict[tuple[str, str], int | str] = {}

    def majority(self, opinions: Iterable[RowOpinion]) -> Majority:
        """Each question is decided by those who answer it, and an annotator's latest opinion counts."""
        counted = {each.officer or at: each.answers for at, each in enumerate(opinions)}.values()
        answers, tied = dict[str, Names](), set[str]()
        for key, question in self._questions.items():
            if (given := [each[key] for each in counted if key in each]) and not self._is_ruled_out(question, answers):
                decide = self._most_frequent if question.kind == "one" else self._chosen_by_most
                answers[key], is_tied = decide(key, given)
                if is_tied:
                    tied.add(key)
        return Majority(answers, frozenset(tied))

    def review(self, majority: Majority, answers: NamesByKey, voted: frozenset[str]) -> ReviewState:
        """The state of a row's review. Its own answers, those not `voted`, settle a tie and overrule a majority."""
        if majority.tied & voted:
            return "conflict"
        own = (answers.keys() & majority.answers.keys()) - voted
        differ = any(self._chosen(key, answers[key]) != self._chosen(key, majority.answers[key]) for key in own)
        return "settled" if differ or majority.tied & own else "agreed"

    def recounted(self, row: Row, opinions: Sequence[RowOpinion]) -> Row:
        """The row, with these opinions' majority for the questions that it does not answer itself."""
        majority = self.majority(opinions)
        own = row.unvoted
        both = {**majority.answers, **own}
        answers = {key: both[key] for key in self._questions if key in both}
        voted = frozenset(answers.keys() - own.keys())
        return replace(row, answers=answers, voted=voted, review=self.review(majority, answers, voted))

    def unheard(self, opinions: Iterable[RowOpinion], heard: Iterable[RowOpinion]) -> list[RowOpinion]:
        """The opinions that are new. Each one in `heard` cancels one with the same annotator and answers."""
        left, new = Counter(map(self._identity, heard)), []
        for opinion in opinions:
            left[identity := self._identity(opinion)] -= 1
            if left[identity] < 0:
                new.append(opinion)
        return new

    def joined(self, rows: Iterable[Row]) -> list[Row]:
        """A row for each id, with the opinions of all its rows."""
        by_id: dict[str, Row] = {}
        for row in rows:
            if (first := by_id.setdefault(row.id, row)) is not row:
                opinions = *first.opinions, *self.unheard(row.opinions, first.opinions)
                both = replace(first, answers={**first.unvoted, **row.unvoted}, voted=frozenset())
                by_id[row.id] = self.recounted(replace(both, opinions=opinions), opinions) if opinions else both
        return list(by_id.values())

    def of_members(self, rows: Sequence[Row]) -> list[Row] | None:
        """If the files of a zip disagree on an id: the rows as the opinions of annotators named like those files."""
        seen: dict[str, tuple[str, Hashable]] = {}
        for row in rows:
            own = self._comparable(row.answers)
            member, answers = seen.setdefault(row.id, (row.place.member, own))
            if member != row.place.member and answers != own:
                return self.joined(self._as_opinions(rows))
        return None

    def _as_opinions(self, rows: Sequence[Row]) -> Iterable[Row]:
        members = {row.place.member for row in rows}
        names = {member: PurePosixPath(member).stem for member in members}
        are_distinct = len(set(names.values())) == len(members)
        for row in rows:
            opinion = RowOpinion(names[row.place.member] if are_distinct else row.place.member, row.answers)
            yield replace(row, opinions=(opinion,), voted=frozenset(row.answers), review="agreed")

    def _most_frequent(self, key: str, given: Sequence[Names]) -> tuple[Names, bool]:
        counts = Counter(self._class(key, name) for (name,) in given)
        most = max(counts.values())
        earliest = next(names for names in given if counts[self._class(key, names[0])] == most)
        return earliest, list(counts.values()).count(most) > 1

    def _chosen_by_most(self, key: str, given: Sequence[Names]) -> tuple[Names, bool]:
        """A class that exactly half chose is in the answer if it is in the earliest."""
        chosen = [self._chosen(key, names) for names in given]
        counts = Counter(each for classes in chosen for each in classes)
        kept: dict[int | str, str] = {}
        for name in (name for names in given for name in names):
            lead = 2 * counts[own := self._class(key, name)] - len(given)
            if lead > 0 or (lead == 0 and own in chosen[0]):
                kept.setdefault(own, name)
        return tuple(kept.values()), any(2 * count == len(given) for count in counts.values())

    def _is_ruled_out(self, question: Question, answers: NamesByKey) -> bool:
        earlier = ((self._keys[id], class_ids) for id, class_ids in question.when.items())
        return any(key in answers and self._chosen(key, answers[key]).isdisjoint(ids) for key, ids in earlier)

    def _identity(self, opinion: RowOpinion) -> Hashable:
        return opinion.officer, self._comparable(opinion.answers)

    def _comparable(self, answers: NamesByKey) -> Hashable:
        return frozenset((key, self._chosen(key, names)) for key, names in answers.items())

    def _chosen(self, key: str, names: Names) -> frozenset[int | str]:
        return frozenset(self._class(key, name) for name in names)

    def _class(self, key: str, name: str) -> int | str:
        """Its id, or for a class that is still to be added the form in which its spellings are equal."""
        if (key, name) not in self._classes:
            self._classes[key, name] = self._questions[key].classes.find(name) or name_key(name)
        return self._classes[key, name]
