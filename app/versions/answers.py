"""What versions answer for held-out cases. A version is asked about a case once; the answer is stored."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import answers, versions
from app.errors import NotFound
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.lineages import lineage_of
from app.versions.loading import Loader
from app.versions.naming import class_ids_of
from app.versions.vectors import case_examples
from cl_engine.classifier import Classifier
from cl_engine.examples import featurize
from cl_engine.features.base import Features, Ints

NO_ANSWER = 0  # Class ids start at 1.

Pairs = NDArray[np.int32]
"""A row of case id and class id for each answer."""


def pairs_from(stored: bytes) -> Pairs:
    return np.frombuffer(stored, "<i4").reshape(-1, 2)


def stored_answers(connection: Connection, version: int) -> Pairs:
    return pairs_from(b"".join(connection.scalars(select(answers.c.pairs).where(answers.c.version == version))))


def answers_in(pairs: Pairs, ids: Ints) -> Ints:
    case_ids, class_ids = pairs.T
    by_case = np.full(max(case_ids.max(initial=0), ids.max(initial=0)) + 1, NO_ANSWER, np.int32)
    by_case[case_ids] = class_ids
    return by_case[ids].astype(np.int64)


class Answers:
    """For the versions of one lineage. It keeps the cases' features, and so must not outlive that lineage."""

    def __init__(self, database: Database, loader: Loader) -> None:
        self._database, self._loader = database, loader
        self._features: dict[int, Features] = {}  # By case.
        self._pairs: dict[int, Pairs] = {}  # By version.
        self._complete: set[int] = set()  # Versions without weights, which can answer nothing more.

    def of(self, version: int, ids: Ints) -> Ints:
        """The version's answer for each case. It is asked about those that are new to it, if it still has weights."""
        known = answers_in(self._pairs.get(version, pairs_from(b"")), ids)
        if (known != NO_ANSWER).all() or version in self._complete:
            return known
        with self._database.reading() as connection:
            self._pairs[version] = stored_answers(connection, version)
            if not connection.scalar(select(HAS_WEIGHTS).where(versions.c.version == version)):
                self._complete.add(version)
        if len(new := ids[answers_in(self._pairs[version], ids) == NO_ANSWER]):
            with suppress(NotFound):
                self._ask(version, new)
        return answers_in(self._pairs[version], ids)

    def keep_only(self, kept: Collection[int]) -> None:
        """Forget the other versions' answers."""
        self._pairs = {version: pairs for version, pairs in self._pairs.items() if version in kept}
        self._complete.intersection_update(kept)

    def _ask(self, version: int, ids: Ints) -> None:
        loaded = self._loader.load(version)
        if not loaded.classifier.classes:
            return
        pairs = np.column_stack([ids, self._predict(loaded.classifier, ids.tolist())]).astype("<i4")
        with self._database.writing() as connection:
            # An erasure may be through with an ended lineage, and would miss answers that came after.
            if (lineage := lineage_of(connection, version)) and lineage.is_live:
                connection.execute(answers.insert().values(version=version, pairs=pairs.tobytes()))
        self._pairs[version] = np.concatenate([self._pairs[version], pairs])

    def _predict(self, classifier: Classifier, case_ids: list[int]) -> Ints:
        for batch in batches([case_id for case_id in case_ids if case_id not in self._features]):
            examples = case_examples(self._database, classifier.featurizer, batch)
            self._features.update(zip(batch, featurize(classifier.featurizer, examples).split(), strict=True))
        best = [
            classifier.probabilities(Features.join([self._features[case_id] for case_id in batch])).argmax(axis=1)
            for batch in batches(case_ids)
        ]
        class_ids: Ints = np.array(class_ids_of(classifier))[np.concatenate(best)]
        return class_ids
