"""The version being served: immutable, so that predictions need no lock and outlive the database."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from app.database.connection import Database
from app.errors import NotFound
from app.labels.choices import Choice
from app.labels.form import Form
from app.serving.served import ServedAnswer, ServedQuestion, unanswered
from app.versions.lineages import active_lineage
from app.versions.loading import Loaded, Loader
from app.versions.naming import head_for
from app.versions.published import read_pointer, servable
from cl_engine.classifier import Classifier
from cl_engine.features.base import Features

Predictions = dict[str, ServedAnswer]
"""For one text: a prediction for each question of the form, by key and in the form's order."""


class Snapshot:
    def __init__(self, version: int, classifier: Classifier, form: Form, wanted_precision: float) -> None:
        self.version, self.classifier, self.form = version, classifier, form
        self.questions = {
            each.key: ServedQuestion(each, classifier.heads.get(head_for(each.id)), wanted_precision)
            for each in form.questions
        }
        self.first = self.questions[form.first.key]
        self.has_learned = any(each.labels for each in self.questions.values())

    def predict(self, texts: Sequence[str]) -> list[Predictions]:
        if not self.has_learned:
            return [dict.fromkeys(self.questions, answer) for answer in unanswered(len(texts))]
        return self.answers(self.classifier.featurizer(texts))

    def answers(self, features: Features) -> list[Predictions]:
        rows = zip(*(each.answers(features) for each in self.questions.values()), strict=True)
        return [dict(zip(self.questions, row, strict=True)) for row in rows]

    def applying(self, answers: Predictions) -> set[str]:
        """The questions that would be asked if every answer before them were the predicted one."""
        choices: dict[int, Choice] = {}
        for key, each in self.questions.items():
            if not each.question.retired and each.question.applies(choices):
                choices[each.question.id] = Choice(tuple(each.class_ids[label] for label in answers[key].labels))
        return {self.form.by_id[id].key for id in choices}


class Serving:
    """Follows the serving pointer, the form and the classes' names."""

    def __init__(self, database: Database, loader: Loader, wanted_precision: float) -> None:
        self._database, self._loader, self._precision = database, loader, wanted_precision
        self._lock = threading.Lock()
        self._followed = 0
        self._loaded: Loaded | None = None  # Held so that the next version costs only its changes.
        with database.reading() as connection:
            active, form = active_lineage(connection), Form(connection)
        self.snapshot = Snapshot(0, Classifier(loader.settings_for(active)), form, wanted_precision)
        self.refresh()

    def refresh(self) -> None:
        """Load the version that is to be served. A route that reports it calls this too, so /predict agrees."""
        with self._lock:
            with self._database.reading() as connection:
                wanted, form = read_pointer(connection).served, Form(connection)
                choices = servable(connection, wanted) if wanted != self._followed else []
            self.snapshot, self._followed = Snapshot(*self._load(choices), form, self._precision), wanted

    def _load(self, choices: Sequence[int]) -> tuple[int, Classifier]:
        for version in choices:
            with suppress(NotFound):
                self._loaded = self._loader.load(version)
                return version, self._loaded.classifier
        return self.snapshot.version, self.snapshot.classifier
