"""A question's answers as one number each, so that the same arrays and formulas serve both kinds of question."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.labels.choices import choice_in
from app.labels.form import Question
from app.versions.answers import Pairs
from cl_engine.evaluation.scores import confusion
from cl_engine.features.base import Ints

NO_ANSWER = 0


class Cells(NamedTuple):
    """An entry for each class that is in a case's label, in its prediction, or in both."""

    case: Ints
    class_id: Ints
    is_true: NDArray[np.bool_]
    is_named: NDArray[np.bool_]


class Codebook(ABC):
    """It counts classes as they are after merges, and must not outlive one."""

    def __init__(self, current: dict[int, int], *, is_listed: bool = False) -> None:
        self.current = current  # As in `Classes`. Its owner adds the classes that arise.
        self.is_listed = is_listed  # Whether the form fixes the question's classes.

    @abstractmethod
    def code(self, class_ids: Iterable[int], newest_class: int = 0) -> int:
        """`newest_class` is as in `Choice`, and 0 for a prediction."""

    @abstractmethod
    def class_ids(self, code: int) -> Sequence[int]: ...

    @abstractmethod
    def cells(self, truth: Ints, answers: Ints) -> Cells: ...

    @abstractmethod
    def are_right(self, truth: Ints, answers: Ints) -> NDArray[np.bool_]:
        """For each case, whether its answer is right as a whole."""

    @abstractmethod
    def confusion(self, truth: Ints, answers: Ints, weights: NDArray[np.float64]) -> Ints:
        """Rounded weights by true and predicted class. Empty where a wrong class does not stand for a right one."""

    @abstractmethod
    def _by_case(self, pairs: Pairs) -> tuple[Ints, Ints]:
        """The cases that these answer, and their codes."""

    def codes(self, texts: Sequence[str | None]) -> Ints:
        """Of answers as the database lists them."""
        known = {text: NO_ANSWER if text is None else self.code(*choice_in(text)[:2]) for text in dict.fromkeys(texts)}
        return np.array([known[text] for text in texts], np.int64)

    def answers_in(self, pairs: Pairs, ids: Ints) -> Ints:
        """A version's answer for each of these cases."""
        case_ids, codes = self._by_case(pairs[np.isin(pairs[:, 0], ids)])
        by_case = np.full(ids.max(initial=0) + 1, NO_ANSWER, np.int32)
        by_case[case_ids] = codes
        return by_case[ids].astype(np.int64)


class SingleClasses(Codebook):
    """For the kind `one`: the code is the class's id."""

    def code(self, class_ids: Iterable[int], newest_class: int = 0) -> int:
        return self.current[next(iter(class_ids))]

    def class_ids(self, code: int) -> Sequence[int]:
        return [code]

    def cells(self, truth: Ints, answers: Ints) -> Cells:
        wrong = np.flatnonzero(truth != answers)
        is_true = np.arange(len(truth) + len(wrong)) < len(truth)
        is_named = np.concatenate([truth == answers, np.ones(len(wrong), np.bool_)])
        return Cells(np.append(np.arange(len(truth)), wrong), np.append(truth, answers[wrong]), is_true, is_named)

    def are_right(self, truth: Ints, answers: Ints) -> NDArray[np.bool_]:
        return np.equal(truth, answers)

    def confusion(self, truth: Ints, answers: Ints, weights: NDArray[np.float64]) -> Ints:
        return confusion(truth, answers, int(max(truth.max(initial=0), answers.max(initial=0))) + 1, weights)

    def _by_case(self, pairs: Pairs) -> tuple[Ints, Ints]:
        merged = np.array([self.current.get(id, NO_ANSWER) for id in range(pairs[:, 1].max(initial=0) + 1)])
        return pairs[:, 0].astype(np.int64), merged[pairs[:, 1]]


class ClassSets(Codebook):
    """For the kind `many`: each answer gets the next free code when it is first met.

    With a fixed list, a label cannot hold a class that was listed later, so naming that class is not held against a
    prediction. Without one, the officer could have named it.
    """

    def __init__(self, current: dict[int, int], *, is_listed: bool = False) -> None:
        super().__init__(current, is_listed=is_listed)
        self._codes: dict[tuple[frozenset[int], int], int] = {}
        self._sets: list[list[int]] = [[]]  # By code.
        self._newest = [0]  # By code: the last class that it speaks of, or 0 if it speaks of all.

    def code(self, class_ids: Iterable[int], newest_class: int = 0) -> int:
        chosen, newest = key = frozenset(self.current[id] for id in class_ids if id), newest_class * self.is_listed
        if key not in self._codes:
            self._codes[key] = len(self._sets)
            self._sets.append(sorted(chosen))
            self._newest.append(newest)
        return self._codes[key]

    def class_ids(self, code: int) -> Sequence[int]:
        return self._sets[code]

    def cells(self, truth: Ints, answers: Ints) -> Cells:
        codes, rows = np.unique([truth, answers], return_inverse=True)
        members = [self._sets[code] for code in codes.tolist()]
        class_ids, columns = np.unique(np.array([id for own in members for id in own], np.int64), return_inverse=True)
        holds = np.zeros((len(codes), len(class_ids)), np.bool_)
        holds[np.arange(len(codes)).repeat(np.array(list(map(len, members)), np.int64)), columns] = True
        is_true, is_named = holds[rows.reshape(2, -1)]
        first_ids = {current: id for id, current in sorted(self.current.items(), reverse=True)}
        newest = np.array(self._newest)[truth, None]
        is_named &= (newest == 0) | (newest >= np.array([first_ids[id] for id in class_ids.tolist()]))
        case, column = found = np.nonzero(is_true | is_named)
        return Cells(case, class_ids[column], is_true[found], is_named[found])

    def are_right(self, truth: Ints, answers: Ints) -> NDArray[np.bool_]:
        case, _, is_true, is_named = self.cells(truth, answers)
        faults = np.bincount(case[is_true != is_named], minlength=len(truth))
        right: NDArray[np.bool_] = (faults == 0) & (answers != NO_ANSWER)
        return right

    def confusion(self, truth: Ints, answers: Ints, weights: NDArray[np.float64]) -> Ints:
        return np.zeros((0, 0), np.int64)

    def _by_case(self, pairs: Pairs) -> tuple[Ints, Ints]:
        rows = groupby(pairs[pairs[:, 0].argsort(kind="stable")].tolist(), itemgetter(0))
        coded = [(case_id, self.code(map(itemgetter(1), own))) for case_id, own in rows]
        case_ids, codes = np.array(coded, np.int64).reshape(-1, 2).T
        return case_ids, codes


def codebook_for(question: Question) -> Codebook:
    codebook = SingleClasses if question.kind == "one" else ClassSets
    return codebook(dict(question.classes.current), is_listed=bool(question.listed))
