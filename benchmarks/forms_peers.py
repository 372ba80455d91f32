"""The peers for each kind of question, with the settings that are tried for them. They need the `peers` extra."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from river import feature_extraction, linear_model, multioutput, optim
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks import peers
from cl_engine import Example

Answered = tuple[tuple[str, tuple[str, ...]], ...]
"""Texts with their classes, in learning order."""

Choose = Callable[[tuple[str, ...]], list[list[str]]]
"""Gives each text's classes."""


def one_class(peer: Callable[..., peers.Predict], rows: Answered, **settings: object) -> Choose:
    predict = peer([Example(text, label) for text, [label] in rows], **settings)
    return lambda texts: [[label] for label in predict(texts)]


def river(rows: Answered, *, rate: float, cutoff: float) -> Choose:
    """Its multi-label learner, with a logistic regression on words for each class. It is told the classes up front."""
    scored = _river_scores(rows, rate)
    return lambda texts: [[name for name, own in row.items() if own[True] >= cutoff] for row in scored(texts)]


def svm(rows: Answered, *, cost: float) -> Choose:
    """One for each class, trained offline on everything."""
    transform, features = peers.tfidf_of(tuple(text for text, _ in rows))
    binarizer = MultiLabelBinarizer()
    model = OneVsRestClassifier(LinearSVC(C=cost, class_weight="balanced", tol=0.01, random_state=0))
    model.fit(features, binarizer.fit_transform([classes for _, classes in rows]))
    return lambda texts: list(map(list, binarizer.inverse_transform(model.predict(transform(texts)))))


GRIDS: dict[str, dict[str, list[partial[Choose]]]] = {
    "River": {
        "one": [partial(one_class, peers.river, **each.keywords) for each in peers.GRIDS["River"]],
        "many": [partial(river, rate=rate, cutoff=cut) for rate in (0.1, 0.3) for cut in (0.1, 0.15, 0.2, 0.3, 0.5)],
    },
    "SVM": {
        "one": [partial(one_class, peers.svm, **each.keywords) for each in peers.GRIDS["TF-IDF SVM, offline"]],
        "many": [partial(svm, cost=cost) for cost in (0.03, 0.1, 0.3)],
    },
}


@lru_cache(maxsize=1)  # Every cutoff reads the same probabilities.
def _river_scores(rows: Answered, rate: float) -> Callable[[tuple[str, ...]], list[Any]]:
    bag = feature_extraction.BagOfWords()
    model = multioutput.PerOutputClassifier(linear_model.LogisticRegression(optim.AdaGrad(rate)))
    names = dict.fromkeys(name for _, classes in rows for name in classes)
    for text, classes in rows:
        model.learn_one(bag.transform_one(text), {name: name in classes for name in names})
    return lru_cache(maxsize=1)(lambda texts: [model.predict_proba_one(bag.transform_one(text)) for text in texts])
