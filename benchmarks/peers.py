"""The classifiers that someone might choose instead, each with the settings that are tried for it.

They need the `peers` extra. None of them draws random numbers, so one run stands for every seed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import vowpalwabbit
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from benchmarks.streams import labels_of
from cl_engine import Example

Predict = Callable[[Sequence[str]], list[str]]
Peer = Callable[[Sequence[Example]], Predict]
"""Learns the examples in order."""

_WORD = re.compile(r"\w+|[^\w\s|:]")  # Vowpal Wabbit's format reserves | and :.


def vowpal_wabbit(examples: Sequence[Example], *, characters: bool, rate: float, balance: float) -> Predict:
    """Words and pairs of words. It cannot make character n-grams itself, so Python does."""
    classes = list(dict.fromkeys(labels_of(examples)))
    model = vowpalwabbit.Workspace(f"--oaa {len(classes)} --loss_function logistic --ngram w2 -b 24 -l {rate} --quiet")

    def line(text: str) -> str:
        words = _WORD.findall(text.lower())
        if not characters:
            return f"|w {' '.join(words)}"
        runs = [f"_{word}_"[start : start + 4] for word in words for start in range(len(word) - 1)]
        return f"|w {' '.join(words)} |c {' '.join(runs)}"

    for example, label, weight in zip(examples, labels_of(examples), _weights(examples, balance), strict=True):
        model.learn(f"{classes.index(label) + 1} {weight} {line(example.text)}")
    return lambda texts: [classes[model.predict(line(text)) - 1] for text in texts]


def river(examples: Sequence[Example], *, words: int, alpha: float) -> Predict:
    bag, model = feature_extraction.BagOfWords(ngram_range=(1, words)), naive_bayes.MultinomialNB(alpha=alpha)
    for example, label in zip(examples, labels_of(examples), strict=True):
        model.learn_one(bag.transform_one(example.text), label)
    return lambda texts: [str(model.predict_one(bag.transform_one(text))) for text in texts]


def sgd(examples: Sequence[Example], *, alpha: float, balance: float) -> Predict:
    """Its `partial_fit` steps through the examples one by one, so one call stands for many."""
    features, labels = _hashed(tuple(example.text for example in examples)), labels_of(examples)
    model = SGDClassifier(alpha=alpha, shuffle=False)
    model.partial_fit(features, labels, np.unique(labels), list(_weights(examples, balance)))
    return lambda texts: list(model.predict(_hashed(tuple(texts))))


def bayes(examples: Sequence[Example], *, complement: bool, alpha: float) -> Predict:
    """Its `partial_fit` only adds up counts, so one call gives the same model as many."""
    model = ComplementNB(alpha=alpha) if complement else MultinomialNB(alpha=alpha, fit_prior=False)
    labels = labels_of(examples)
    model.partial_fit(_hashed(tuple(example.text for example in examples)), labels, np.unique(labels))
    return lambda texts: list(model.predict(_hashed(tuple(texts))))


def svm(examples: Sequence[Example], *, cost: float, balanced: bool) -> Predict:
    """Trained offline on everything, as a nightly job would."""
    transform, features = tfidf_of(tuple(example.text for example in examples))
    model = LinearSVC(C=cost, class_weight="balanced" if balanced else None, tol=0.01, random_state=0)
    model.fit(features, labels_of(examples))
    return lambda texts: list(model.predict(transform(tuple(texts))))


GRIDS: dict[str, list[partial[Predict]]] = {
    "Vowpal Wabbit": [
        partial(vowpal_wabbit, characters=characters, rate=rate, balance=balance)
        for characters in (False, True)
        for rate, balance in [(0.5, 0), (0.5, 1), (2, 1)]
    ],
    "River": [partial(river, words=words, alpha=alpha) for words, alpha in [(1, 0.1), (1, 0.4), (2, 0.1)]],
    "scikit-learn SGD": [partial(sgd, alpha=alpha, balance=bal) for alpha, bal in [(1e-4, 0), (1e-4, 1), (1e-3, 1)]],
    "scikit-learn Bayes": [
        partial(bayes, complement=complement, alpha=alpha)
        for complement in (False, True)
        for alpha in (0.003, 0.01, 0.03, 0.1)
    ],
    "TF-IDF SVM, offline": [
        partial(svm, cost=cost, balanced=balanced)
        for cost, balanced in [(0.1, True), (0.3, True), (1, True), (1, False)]
    ],
}


def _weights(examples: Sequence[Example], balance: float) -> Iterator[float]:
    """With a balance of 1, each class so far weighs the same."""
    counts: Counter[str] = Counter()
    for number, label in enumerate(labels_of(examples), 1):
        counts[label] += 1
        yield (number / len(counts) / counts[label]) ** balance


@lru_cache(maxsize=2)  # Every setting of a grid needs the same two matrices.
def _hashed(texts: tuple[str, ...]) -> Any:
    hashing = partial(HashingVectorizer, n_features=2**17, alternate_sign=False, binary=True)
    return make_union(hashing(analyzer="char_wb", ngram_range=(3, 5)), hashing(ngram_range=(1, 2))).transform(texts)


@lru_cache(maxsize=1)
def tfidf_of(texts: tuple[str, ...]) -> tuple[Callable[[tuple[str, ...]], Any], Any]:
    tfidf = partial(TfidfVectorizer, sublinear_tf=True)
    union = make_union(tfidf(analyzer="char_wb", ngram_range=(2, 5), min_df=2), tfidf(ngram_range=(1, 2)))
    return lru_cache(maxsize=1)(union.transform), union.fit_transform(texts)
