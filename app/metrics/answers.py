"""What versions answer for the held-out cases. A version is asked about a case once; the answer is stored."""

import logging

import numpy as np
from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import predictions
from app.metrics.intervals import NO_ANSWER
from app.metrics.ledger import Cases
from app.serving.snapshot import load_classifier
from app.training.stored_settings import Local
from app.training.vectors import case_examples
from cl_engine.classifier import Classifier
from cl_engine.errors import CheckpointError
from cl_engine.examples import featurize
from cl_engine.features.base import Features, Ints

logger = logging.getLogger(__name__)


class Answers:
    def __init__(self, database: Database, local: Local) -> None:
        self._database, self._local = database, local
        self._features: dict[int, Features] = {}  # By case. Valid until the next rebuild, which every erasure causes.
        self._unstored: dict[int, bytes] = {}

    def of(self, version: int, exam: Cases, periods: int) -> Ints:
        """The version's answer for each case. It is asked about any new ones in the first `periods` periods."""
        with self._database.reading() as connection:
            stored = connection.scalar(select(predictions.c.pairs).where(predictions.c.version == version))
        pairs = np.frombuffer(stored or b"", "<i4").reshape(-1, 2)
        answers = np.full(len(exam.ids), NO_ANSWER, np.int64)
        _, here, there = np.intersect1d(exam.ids, pairs[:, 0], assume_unique=True, return_indices=True)
        answers[here] = pairs[there, 1]
        missing = np.flatnonzero((answers == NO_ANSWER) & (exam.period_of < periods))
        if len(missing) and (classifier := self._classifier(version)):
            answers[missing] = self._ask(classifier, exam.ids[missing].tolist())
            answered = np.column_stack([exam.ids, answers])[answers != NO_ANSWER]
            self._unstored[version] = answered.astype("<i4").tobytes()
        return answers

    def store(self, connection: Connection, kept: set[int]) -> None:
        """Write the new answers of those versions that are still kept."""
        unstored, self._unstored = self._unstored, {}
        for version in kept & set(unstored):
            connection.execute(predictions.delete().where(predictions.c.version == version))
            connection.execute(predictions.insert().values(version=version, pairs=unstored[version]))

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
