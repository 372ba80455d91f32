"""The version being served: immutable, so that predictions need no lock and outlive the database."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Database
from app.errors import NotFound
from app.labels.classes import Classes
from app.text import fold, name_key
from app.versions.lineages import active_lineage
from app.versions.loading import Loaded, Loader
from app.versions.naming import class_ids_of
from app.versions.published import read_pointer, servable
from cl_engine import Prediction
from cl_engine.classifier import Classifier, predictions
from cl_engine.features.base import Features


@dataclass(frozen=True)
class Snapshot:
    version: int
    classifier: Classifier
    threshold: float  # An answer with less confidence is uncertain.
    labels: tuple[str, ...] = ()  # Today's names of the classes that it knows.
    columns: tuple[int, ...] = ()  # For each of the classifier's classes, its place in `labels`. Merged ones share one.
    spellings: Mapping[str, str] = field(default_factory=dict)  # Each label under its folded and former names.

    def probabilities(self, features: Features) -> NDArray[np.float64]:
        """(texts, labels)"""
        probabilities = self.classifier.probabilities(features)
        if len(self.labels) == len(self.columns):
            return probabilities
        return probabilities @ np.eye(len(self.labels))[list(self.columns)]

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        if not self.labels:
            return [Prediction(None, None, {}) for _ in texts]
        return predictions(self.labels, self.probabilities(self.classifier.featurizer(texts)))

    def learned(self, names: Iterable[str]) -> dict[str, str]:
        """The label for each of the names that means a class this version has learned."""
        return {
            name: label
            for name in names
            if (label := self.spellings.get(fold(name), self.spellings.get(name_key(name))))
        }

    def named(self, classes: Classes) -> Self:
        names = [classes.name(class_id) for class_id in class_ids_of(self.classifier)]
        labels = tuple(dict.fromkeys(names))
        meanings = ((spelling, classes.name(class_id)) for spelling, class_id in classes.spellings.items())
        spellings = {spelling: name for spelling, name in meanings if name in labels}
        spellings = {name_key(spelling): name for spelling, name in spellings.items()} | spellings
        return replace(self, labels=labels, columns=tuple(map(labels.index, names)), spellings=spellings)


class Serving:
    """Follows the serving pointer and the classes' names."""

    def __init__(self, database: Database, loader: Loader, wanted_precision: float) -> None:
        self._database, self._loader, self._precision = database, loader, wanted_precision
        self._lock = threading.Lock()
        self._followed = 0
        self._loaded: Loaded | None = None  # Held so that the next version costs only its changes.
        with database.reading() as connection:
            active = active_lineage(connection)
        self.snapshot = Snapshot(0, Classifier(active.settings.changed(loader.local_for(active))), np.inf)
        self.refresh()

    def refresh(self) -> None:
        """Catch up. A route that tells which version is served calls this after its read, to make its word true."""
        with self._lock:
            with self._database.reading() as connection:
                wanted, classes = read_pointer(connection).served, Classes(connection)
                choices = servable(connection, wanted) if wanted != self._followed else []
            self.snapshot, self._followed = self._load(choices).named(classes), wanted

    def _load(self, choices: Sequence[int]) -> Snapshot:
        for version in choices:
            with suppress(NotFound):
                self._loaded = self._loader.load(version)
                classifier = self._loaded.classifier
                return Snapshot(version, classifier, classifier.calibration.threshold(self._precision))
        return self.snapshot
