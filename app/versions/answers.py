"""What versions answer for held-out cases. A version is asked about a case once; the answer is stored."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.tables import answers, cases, versions
from app.errors import NotFound
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.lineages import lineage_of
from app.versions.loading import Loader
from app.versions.naming import class_ids_of
from app.versions.vectors import case_examples
from cl_engine.classifier import Classifier
from cl_engine.examples import featurize
from cl_engine.features.base import Features, Featurizer, Ints

NO_ANSWER = 0  # Class ids start at 1.
_BLOCK = 500  # Cases whose features are kept as one batch, and predicted together.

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
    """For versions with the same featurizer. It keeps cases' features, and so must not outlive an erasure's rebuild."""

    def __init__(self, database: Database, loader: Loader) -> None:
        self._database, self._loader = database, loader
        self._features = _CaseFeatures(database)
        self._pairs: dict[int, Pairs] = {}  # By version.
        self._complete: set[int] = set()  # Versions without weights, which can answer nothing more.

    def of(self, version: int, ids: Ints) -> Ints:
        """The version's answer for each case. It is asked about those that are new to it, if it still has weights."""
        known = answers_in(self._pairs.get(version, pairs_from(b"")), ids)
        if (known != NO_ANSWER).all() or version in self._complete:
            return known
        self._read(version)
        new = ids[answers_in(self._pairs[version], ids) == NO_ANSWER]
        if len(new) and version not in self._complete:
            try:
                self._ask(version, new)
            except NotFound:
                self._read(version)  # The trainer may have had it answer, just before taking its weights.
        return answers_in(self._pairs[version], ids)

    def keep_only(self, kept: Collection[int]) -> None:
        """Forget the other versions' answers."""
        self._pairs = {version: self._pairs[version] for version in kept if version in self._pairs}
        self._complete.intersection_update(kept)

    def _read(self, version: int) -> None:
        with self._database.reading() as connection:
            self._pairs[version] = stored_answers(connection, version)
            if not connection.scalar(select(HAS_WEIGHTS).where(versions.c.version == version)):
                self._complete.add(version)

    def _ask(self, version: int, ids: Ints) -> None:
        loaded = self._loader.load(version)  # Held meanwhile, so that serving shares it if it comes second.
        if not loaded.classifier.classes:
            return
        pairs = self._features.answers(loaded.classifier, ids)
        with self._database.writing() as connection:
            if lineage := lineage_of(connection, version):
                # An erasure may be through with an ended lineage, and would miss answers that came after.
                stored = pairs if lineage.is_live else _without_erased(connection, pairs)
                connection.execute(answers.insert().values(version=version, pairs=stored.tobytes()))
        self._pairs[version] = np.concatenate([self._pairs[version], pairs])


class _CaseFeatures:
    """Kept joined in blocks, since joining those of single cases for each version takes longer than predicting."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids = np.zeros(0, np.int64)  # In the order of the blocks.
        self._blocks: list[Features] = []  # All but the last are full.

    def answers(self, classifier: Classifier, ids: Ints) -> Pairs:
        self._add(classifier.featurizer, ids[~np.isin(ids, self._ids)])
        wanted, best = np.isin(self._ids, ids), np.zeros(len(self._ids), np.int64)
        for block in np.unique(np.flatnonzero(wanted) // _BLOCK).tolist():
            best[block * _BLOCK : (block + 1) * _BLOCK] = classifier.probabilities(self._blocks[block]).argmax(axis=1)
        return np.column_stack([self._ids, np.array(class_ids_of(classifier))[best]])[wanted].astype("<i4")

    def _add(self, featurizer: Featurizer, ids: Ints) -> None:
        while len(ids):
            room = _BLOCK - len(self._ids) % _BLOCK
            features = featurize(featurizer, case_examples(self._database, featurizer, ids[:room].tolist()))
            self._blocks.append(features if room == _BLOCK else Features.join([self._blocks.pop(), features]))
            self._ids, ids = np.append(self._ids, ids[:room]), ids[room:]


def _without_erased(connection: Connection, pairs: Pairs) -> Pairs:
    erased = np.fromiter(connection.scalars(select(cases.c.id).where(cases.c.status == "erased")), np.int64)
    kept: Pairs = pairs[~np.isin(pairs[:, 0], erased)]
    return kept
