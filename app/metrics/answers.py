"""What versions answer for the held-out cases. A version is asked about a case once; the answer is stored."""

import logging

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import predictions
from app.labels.classes import Classes
from app.metrics.intervals import NO_ANSWER
from app.metrics.ledger import Cases
from app.versions.settings import Local
from app.versions.store import load_classifier
from app.versions.vectors import case_examples
from cl_engine.classifier import Classifier
from cl_engine.errors import CheckpointError
from cl_engine.examples import featurize
from cl_engine.features.base import Features, Ints

logger = logging.getLogger(__name__)


def pairs_from(stored: bytes | None) -> NDArray[np.int32]:
    """A row of case id and class id for each answer."""
    return np.frombuffer(stored or b"", "<i4").reshape(-1, 2)


def answers_in(pairs: NDArray[np.int32], ids: Ints) -> Ints:
    case_ids, class_ids = pairs.T
    by_case = np.full(max(case_ids.max(initial=0), ids.max(initial=0)) + 1, NO_ANSWER, np.int32)
    by_case[case_ids] = class_ids
    return by_case[ids].astype(np.int64)


def after_merges(classes: Classes) -> Ints:
    """For each class id, the class that it now belongs to."""
    return np.array([classes.current.get(id, NO_ANSWER) for id in range(max(classes.current, default=0) + 1)])


class Answers:
    def __init__(self, database: Database, local: Local) -> None:
        self._database, self._local = database, local
        self._features: dict[int, Features] = {}  # By case. Valid until the next rebuild, which every erasure causes.
        self._pairs: dict[int, NDArray[np.int32]] = {}  # By version, as they are stored.
        self._unstored: set[int] = set()

    def of(self, version: int, exam: Cases, periods: int) -> Ints:
        """The version's answer for each case. It is asked about any new ones in the first `periods` periods."""
        if version not in self._pairs:
            with self._database.reading() as connection:
                stored = connection.scalar(select(predictions.c.pairs).where(predictions.c.version == version))
            self._pairs[version] = pairs_from(stored)
        answers = answers_in(self._pairs[version], exam.ids)
        missing = np.flatnonzero((answers == NO_ANSWER) & (exam.period_of < periods))
        if len(missing) and (classifier := self._classifier(version)):
            answers[missing] = self._ask(classifier, exam.ids[missing].tolist())
            self._pairs[version] = np.column_stack([exam.ids, answers])[answers != NO_ANSWER].astype("<i4")
            self._unstored.add(version)
        return answers

    def store(self, connection: Connection, kept: set[int]) -> None:
        """Write the new answers of those versions that are still kept, and forget the others'."""
        self._pairs = {version: pairs for version, pairs in self._pairs.items() if version in kept}
        for version in kept & self._unstored:
            connection.execute(predictions.delete().where(predictions.c.version == version))
            connection.execute(predictions.insert().values(version=version, pairs=self._pairs[version].tobytes()))
        self._unstored = set()

    def _classifier(self, version: int) -> Classifier | None:
        try:
            with self._database.reading() as connection:
                classifier = load_classifier(connection, version, self._local)
        except CheckpointError as error:
            logger.warning("Version %d cannot be evaluated. %s", version, error)
            return None
        return classifier if classifier.classes else None

    def _ask(self, classifier: Classifier, case_ids: list[int]) -> Ints:
        for batch in batches([case_id for case_id in case_ids if case_id not in self._features]):
            examples = case_examples(self._database, classifier.featurizer, batch)
            self._features.update(zip(batch, featurize(classifier.featurizer, examples).split(), strict=True))
        best = [
            classifier.probabilities(Features.join([self._features[case_id] for case_id in batch])).argmax(axis=1)
            for batch in batches(case_ids)
        ]
        answers: Ints = np.array(classifier.classes, np.int64)[np.concatenate(best)]
        return answers
