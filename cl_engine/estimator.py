"""`Learner` as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from cl_engine.examples import Example
from cl_engine.learner import Learner
from cl_engine.settings import Settings

_BATCH = 256  # Texts in one call of the model, which bounds the memory that their features take.


class ReplayClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies raw texts, so it needs no vectorizer. `preset` and `changes` are as for `Settings.of`.

    >>> model = ReplayClassifier("fast").fit(["Thanks, that was helpful", "Nobody asked you"], ["kind", "rude"])
    >>> model.predict(["Thanks a lot"]).tolist()
    ['kind']
    """

    classes_: NDArray[Any]

    def __init__(self, preset: str = "balanced", changes: Mapping[str, object] | None = None) -> None:
        self.preset = preset
        self.changes = changes

    def fit(self, X: Iterable[str] | ArrayLike, y: ArrayLike) -> Self:
        """Start afresh. The rows are shuffled, by the setting `seed`, since they may be sorted by class.

        With the preset `accurate` and at least `tuning.least` rows, it ends by tuning the encoder.
        """
        texts, labels = _checked(X, y)
        classes = unique_labels(labels)
        self._start()
        order = np.random.default_rng(self._learner.settings.seed).permutation(len(texts))
        self._learn(texts[order], labels[order], classes)
        if (tuning := self._learner.settings.tuning).enabled and len(texts) >= tuning.least:
            self._learner.tune()
        return self

    def partial_fit(self, X: Iterable[str] | ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on learning, in the rows' order. A new class may come at any time, so `classes` is optional.

        Naming them gives `predict_proba` all its columns from the start, with 0 for a class that is not learned yet.
        """
        texts, labels = _checked(X, y)
        named = labels if classes is None else _labels(classes)
        if unnamed := set(labels.tolist()) - set(named.tolist()):
            raise ValueError(f"y has labels that are not in classes: {sorted(unnamed)}.")
        if hasattr(self, "classes_"):
            return self._learn(texts, labels, unique_labels(self.classes_, named))
        known = unique_labels(named)
        self._start()
        return self._learn(texts, labels, known)

    def predict_proba(self, X: Iterable[str] | ArrayLike) -> NDArray[np.float64]:
        """(texts, classes), in the order of `classes_`."""
        check_is_fitted(self)
        texts, names = _texts(X), [self._names.get(label, "") for label in self.classes_.tolist()]
        probabilities = np.zeros((len(texts), len(names)))
        for start in range(0, len(texts), _BATCH):
            rows = slice(start, start + _BATCH)
            predictions = self._learner.predict(texts[rows].tolist())
            probabilities[rows] = [[each.scores.get(name, 0) for name in names] for each in predictions]
        return probabilities

    def predict(self, X: Iterable[str] | ArrayLike) -> NDArray[Any]:
        best: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _start(self) -> None:
        self._learner = Learner(Settings.of(self.preset, self.changes))
        self._names: dict[object, str] = {}  # The learner's name for each label, since it takes only strings.

    def _learn(self, texts: NDArray[Any], labels: NDArray[Any], classes: NDArray[Any]) -> Self:
        names = [self._names.setdefault(label, str(len(self._names))) for label in labels.tolist()]
        self._learner.learn(map(Example, texts, names))
        self._learner.end_period()  # Some strategies train only then.
        self.classes_ = classes
        return self


def _checked(X: Iterable[str] | ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    texts, labels = _texts(X), _labels(y)
    check_consistent_length(texts, labels)
    if not len(texts):
        raise ValueError("X has no texts to learn from.")
    return texts, labels


def _texts(X: Any) -> NDArray[Any]:
    is_listed = isinstance(X, str) or hasattr(X, "shape")
    texts = np.asarray(X if is_listed else list(X), object)
    if not texts.ndim or texts.shape[1:] not in {(), (1,)}:
        raise ValueError("X must be a list of texts or a single column of them, such as frame['text'].")
    for row, text in enumerate(texts.ravel()):
        if not isinstance(text, str):
            raise ValueError(f"X must hold raw texts, but has {text!r} at position {row}.")
    return texts.ravel()


def _labels(y: ArrayLike) -> NDArray[Any]:
    """Left to themselves, NumPy would make a class "nan" of a gap, and scikit-learn floats of pandas' integers."""
    labels: NDArray[Any] = column_or_1d(np.asarray(y, None if hasattr(y, "dtype") else object), warn=True)
    values = labels.tolist()
    if all(isinstance(label, str) for label in values):
        return labels
    if not all(isinstance(label, Real | np.bool_) and np.isfinite(float(label)) for label in values):
        raise ValueError("Labels must be all strings, all whole numbers or all booleans, and none may be missing.")
    return np.array(values) if labels.dtype == object else labels
