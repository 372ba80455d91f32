"""What versions answer for held-out cases. A version is asked about a case once; the answer is stored."""

from collections import defaultdict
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
from app.versions.naming import id_of, question_of
from app.versions.vectors import case_examples
from cl_engine.classifier import Classifier
from cl_engine.examples import featurize
from cl_engine.features.base import Features, Featurizer, Ints
from cl_engine.head import Head

_BLOCK = 500  # Cases whose features are kept as one batch, and predicted together.

Pairs = NDArray[np.int32]
"""A row of case id and class id for each class in an answer, or one with the class 0 for the answer "none"."""

ByQuestion = dict[int, Pairs]


def pairs_from(stored: bytes) -> Pairs:
    return np.frombuffer(stored, "<i4").reshape(-1, 2)


NO_PAIRS = pairs_from(b"")


def stored_answers(connection: Connection, version: int) -> ByQuestion:
    parts = defaultdict(list)
    for row in connection.execute(select(answers).where(answers.c.version == version)):
        parts[row.question_id].append(row.pairs)
    return {question_id: pairs_from(b"".join(own)) for question_id, own in parts.items()}


class Answers:
    """A cache of versions' answers. It keeps cases' features, and so must not outlive an erasure's rebuild."""

    def __init__(self, database: Database, loader: Loader) -> None:
        self._database, self._loader = database, loader
        self._features = defaultdict[str, _CaseFeatures](lambda: _CaseFeatures(database))  # By their version.
        self._pairs: dict[int, ByQuestion] = {}  # By version.
        self._complete: set[int] = set()  # Versions that can answer nothing more: without weights, or untrained.

    def of(self, version: int, ids: Ints) -> ByQuestion:
        """All the version's answers, once it has been asked about those cases that are new to it, if it can be."""
        if version in self._complete or (version in self._pairs and not len(self._new(version, ids))):
            return self._pairs[version]
        self._read(version)
        if len(new := self._new(version, ids)) and version not in self._complete:
            try:
                self._ask(version, new)
            except NotFound:
                self._read(version)  # The trainer may have had it answer, just before taking its weights.
        return self._pairs[version]

    def keep_only(self, kept: Collection[int]) -> None:
        """Forget the other versions' answers."""
        self._pairs = {version: self._pairs[version] for version in kept if version in self._pairs}
        self._complete.intersection_update(kept)

    def _new(self, version: int, ids: Ints) -> Ints:
        """A version answers all the questions that it knows at once, so any of them tells which cases it has had."""
        return ids[~np.isin(ids, next(iter(self._pairs[version].values()), NO_PAIRS)[:, 0])]

    def _read(self, version: int) -> None:
        with self._database.reading() as connection:
            self._pairs[version] = stored_answers(connection, version)
            if not connection.scalar(select(HAS_WEIGHTS).where(versions.c.version == version)):
                self._complete.add(version)

    def _ask(self, version: int, ids: Ints) -> None:
        loaded = self._loader.load(version)  # Held meanwhile, so that serving shares it if it comes second.
        if not (new := self._features[loaded.classifier.featurizer.version].answers(loaded.classifier, ids)):
            self._complete.add(version)
            return
        with self._database.writing() as connection:
            if lineage := lineage_of(connection, version):
                for question_id, pairs in new.items():
                    # An erasure may be through with an ended lineage, and would miss answers that came after.
                    stored = pairs if lineage.is_live else _without_erased(connection, pairs)
                    row = {"version": version, "question_id": question_id, "pairs": stored.tobytes()}
                    connection.execute(answers.insert().values(row))
        known = self._pairs[version]
        self._pairs[version] = {id: np.concatenate([known.get(id, NO_PAIRS), pairs]) for id, pairs in new.items()}


class _CaseFeatures:
    """Kept joined in blocks, since joining those of single cases for each version takes longer than predicting."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids = np.zeros(0, np.int64)  # In the order of the blocks.
        self._blocks: list[Features] = []  # All but the last are full.

    def answers(self, classifier: Classifier, ids: Ints) -> ByQuestion:
        self._add(classifier.featurizer, ids[~np.isin(ids, self._ids)])
        wanted = np.isin(self._ids, ids)
        blocks = np.unique(np.flatnonzero(wanted) // _BLOCK).tolist()
        return {
            question_of(key): np.concatenate([self._answers_in(block, head, wanted) for block in blocks])
            for key, head in classifier.heads.items()
            if head.classes
        }

    def _answers_in(self, block: int, head: Head, wanted: NDArray[np.bool_]) -> Pairs:
        span, class_ids = slice(block * _BLOCK, (block + 1) * _BLOCK), list(map(id_of, head.classes))
        chosen = head.decide(head.probabilities(self._blocks[block])[wanted[span]])
        columns = [class_ids[each] if each >= 0 else 0 for own in chosen for each in own or [-1]]
        case_ids = self._ids[span][wanted[span]].repeat([len(own) or 1 for own in chosen])
        return np.column_stack([case_ids, columns]).astype("<i4")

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
