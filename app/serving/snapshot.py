"""The version being served: immutable, so that predictions need no lock and outlive the database."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.database.connection import Database
from app.labels.classes import Classes
from app.text import fold, name_key
from app.versions.settings import LEARNER, Local
from app.versions.status import read_pointer
from app.versions.store import load_classifier, published
from cl_engine import Prediction
from cl_engine.classifier import Classifier, predictions
from cl_engine.errors import CheckpointError
from cl_engine.features.base import Features

logger = logging.getLogger(__name__)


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
        names = [classes.name(int(class_id)) for class_id in self.classifier.classes]
        labels = tuple(dict.fromkeys(names))
        meanings = ((spelling, classes.name(class_id)) for spelling, class_id in classes.spellings.items())
        spellings = {spelling: name for spelling, name in meanings if name in labels}
        spellings = {name_key(spelling): name for spelling, name in spellings.items()} | spellings
        return replace(self, labels=labels, columns=tuple(map(labels.index, names)), spellings=spellings)


class Serving:
    """Follows the serving pointer and the classes' names."""

    def __init__(self, database: Database, local: Local, wanted_precision: float) -> None:
        self._database, self._local, self._precision = database, local, wanted_precision
        self._lock = threading.Lock()
        self._followed = 0
        with database.reading() as connection:
            settings = LEARNER.read(connection).changed(local)
        self.snapshot = Snapshot(0, Classifier(settings), np.inf)
        self.refresh()

    def refresh(self) -> None:
        """Catch up. A route that tells which version is served calls this after its read, to make its word true."""
        with self._lock, self._database.reading() as connection:
            wanted, snapshot = read_pointer(connection).served, self.snapshot
            if wanted != self._followed:
                snapshot = self._load(connection, wanted)
            self.snapshot, self._followed = snapshot.named(Classes(connection)), wanted

    def _load(self, connection: Connection, wanted: int) -> Snapshot:
        for version in published(connection):
            if version <= wanted:
                try:
                    classifier = load_classifier(connection, version, self._local)
                except CheckpointError as error:
                    logger.warning("Version %d cannot be served, so an earlier one is. %s", version, error)
                else:
                    return Snapshot(version, classifier, classifier.calibration.threshold(self._precision))
        return self.snapshot
