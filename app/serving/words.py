"""The words that moved a suggestion, found by asking the model again without each of them."""

import re
import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.serving.served import ServedQuestion
from cl_engine.classifier import Classifier
from cl_engine.features.base import Features

BUDGET = 100_000  # Characters that the model may read to leave out single words.
GROUPS, KEPT_GROUPS = 8, 3
ENCODED_CHARACTERS = 300  # What is looked at when each variant would have to pass through the encoder.
MOST_FOR, MOST_AGAINST = 5, 3
LEAST_SHARE = 0.15  # Of the largest weight. Less is noise to a reader.

_TOKEN = re.compile(r"\S{1,40}")
_PUNCTUATION = string.punctuation + "„“”‚‘’«»‹›…–—¿¡"


class Word(BaseModel):
    word: str
    weight: float = Field(description="How far the label's log-odds fall without it. Negative if it speaks against.")
    spans: list[tuple[int, int]] = Field(description="Where it stands in the text: start and end, in code points.")


class _Token(NamedTuple):
    written: str
    word: str  # Without case and the punctuation around it. All its occurrences are left out together.
    span: tuple[int, int]


_Odds = Callable[[Sequence[str]], NDArray[np.float64]]


def moving_words(
    classifier: Classifier, served: ServedQuestion, text: str, features: Features, label: str | None
) -> list[Word]:
    """The words for and against `label`, strongest for it first. `features` are the whole text's."""
    if label is None or (served.labels, served.kind.name) == ((label,), "one"):  # No word can speak against it.
        return []
    if classifier.settings.features == "encoder":
        text = text[:ENCODED_CHARACTERS]
    tokens, odds = [_token(match) for match in _TOKEN.finditer(text)], _log_odds(classifier, served, features, label)
    candidates = _narrowed(odds, tokens)
    words = _distinct(candidates)
    weights = _weights(odds, candidates, [[word] for word in words])
    order, least = np.argsort(-weights, kind="stable"), max(LEAST_SHARE * np.abs(weights).max(initial=0), 1e-3)
    chosen = [*order[weights[order] > least][:MOST_FOR], *order[weights[order] < -least][-MOST_AGAINST:]]
    spans = {at: [token.span for token in tokens if token.word == words[at]] for at in chosen}
    return [
        Word(word=text[slice(*spans[at][0])], weight=round(float(weights[at]), 3), spans=spans[at]) for at in chosen
    ]


def _token(match: re.Match[str]) -> _Token:
    core = match[0].strip(_PUNCTUATION) or match[0]
    start = match.start() + match[0].index(core)
    return _Token(match[0], core.casefold(), (start, start + len(core)))


def _log_odds(classifier: Classifier, served: ServedQuestion, features: Features, label: str) -> _Odds:
    column = served.labels.index(label)

    def odds(variants: Sequence[str]) -> NDArray[np.float64]:
        # Encoding is slow, so each variant reuses the whole text's vector, unless the model reads nothing else.
        vectors = features.vectors.repeat(len(variants), axis=0) if len(features.tokens) else None
        scores = served.probabilities(classifier.featurizer(variants, vectors)).clip(1e-300)
        result: NDArray[np.float64] = np.log(scores[:, column]) - np.log(served.kind.against(scores, column))
        return result

    return odds


def _narrowed(odds: _Odds, tokens: list[_Token]) -> list[_Token]:
    """Of a long text, the words that matter most. Rounds leave out whole groups of words and keep the weightiest."""
    if _cost(tokens) > BUDGET:
        tokens = list({token.word: token for token in tokens}.values())
    while _cost(tokens) > BUDGET:
        words = _distinct(tokens)
        groups = [words[len(words) * at // GROUPS : len(words) * (at + 1) // GROUPS] for at in range(GROUPS)]
        best = np.argsort(-np.abs(_weights(odds, tokens, groups)), kind="stable")[:KEPT_GROUPS]
        kept = {word for at in best for word in groups[at]}
        tokens = [token for token in tokens if token.word in kept]
    return tokens


def _cost(tokens: Sequence[_Token]) -> int:
    return len(_distinct(tokens)) * sum(len(token.written) + 1 for token in tokens)


def _distinct(tokens: Sequence[_Token]) -> list[str]:
    return list(dict.fromkeys(token.word for token in tokens))


def _weights(odds: _Odds, tokens: Sequence[_Token], groups: Sequence[Sequence[str]]) -> NDArray[np.float64]:
    """For each group of words, how far the log-odds fall without it."""
    variants = [
        " ".join(token.written for token in tokens if token.word not in left_out)
        for left_out in map(frozenset, [[], *groups])
    ]
    found = odds(variants)
    weights: NDArray[np.float64] = found[0] - found[1:]
    return weights
