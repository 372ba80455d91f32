"""The probability that a text has at least one of some classes.

A question is learned only from the cases where it applies, so its scores hold only if it does. Apart from that, the
questions are taken as independent of each other, and so are the classes of a `many` question.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from app.labels.form import Question

Odds = dict[frozenset[int], float]
"""The probability of each set of questions, given by their ids."""


class Chance(NamedTuple):
    probability: float
    is_certain: bool  # Whatever the scores are, since every way to answer has one of the classes.


def chance_of_any(
    questions: Sequence[Question], scores: Mapping[int, Mapping[int, float]], wanted: Collection[int | str]
) -> Chance:
    """`questions` are in the form's order, with all that their conditions name. `scores` are by question and class.

    It goes through the form, and keeps the ways of answering that had no wanted class so far. Two such ways differ
    only in the later questions that they rule out, so a condition that several questions share counts once.
    """
    found, ways = 0.0, {frozenset[int](): 1.0}
    for question in questions:
        followers = {each.id: each.when[question.id] for each in questions if question.id in each.when}
        hit, misses = (_one if question.kind == "one" else _many)(scores[question.id], wanted, followers)
        later: Odds = defaultdict(float)
        for ruled_out, weight in ways.items():
            applies = question.id not in ruled_out
            found += weight * hit if applies else 0
            for opened, share in misses.items() if applies else [(frozenset[int](), 1.0)]:
                later[ruled_out - {question.id} | (followers.keys() - opened)] += weight * share
        ways = later
    return Chance(min(1.0, found), is_certain=not ways)


def _one(
    scores: Mapping[int, float], wanted: Collection[int | str], followers: Mapping[int, Collection[int]]
) -> tuple[float, Odds]:
    """The probability of a wanted class, and that of the other answers by the followers whose condition they meet."""
    misses: Odds = defaultdict(float)
    for class_id, score in scores.items():
        if class_id not in wanted:
            misses[_opened(class_id, followers)] += score
    return sum(score for class_id, score in scores.items() if class_id in wanted), misses


def _many(
    scores: Mapping[int, float], wanted: Collection[int | str], followers: Mapping[int, Collection[int]]
) -> tuple[float, Odds]:
    hit, misses = 0.0, {frozenset[int](): 1.0}
    for class_id, score in scores.items():
        if class_id in wanted:
            hit += (1 - hit) * score
        elif opened := _opened(class_id, followers):
            earlier, misses = misses, defaultdict(float)
            for before, share in earlier.items():
                misses[before] += share * (1 - score)
                misses[before | opened] += share * score
    return hit, {opened: share * (1 - hit) for opened, share in misses.items()}


def _opened(class_id: int, followers: Mapping[int, Collection[int]]) -> frozenset[int]:
    return frozenset(id for id, class_ids in followers.items() if class_id in class_ids)
