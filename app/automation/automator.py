"""Which reports the served model is sure enough of. Each server works that out for the version that it serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.automation.evidence import is_active, read_audits, read_predictions
from app.automation.policy import POLICY, Policy
from app.automation.stops import why_stopped
from app.automation.thresholds import Checked
from app.automation.watches import Evidence
from app.database.connection import Database
from app.labels import log
from app.labels.form import Form, Question
from app.metrics.latest import Latest
from app.serving.predictor import Predicted
from app.serving.snapshot import Serving, Snapshot

Predict = Callable[[Sequence[str]], Predicted]


class Sure(NamedTuple):
    """A prediction that has passed its class's threshold."""

    class_id: int
    confidence: float
    version: int


@dataclass(frozen=True)
class Screening:
    """The sure ones among some texts, under the policy of that moment."""

    policy: Policy = field(default_factory=Policy)
    sure: dict[str, Sure] = field(default_factory=dict)


class Automator:
    def __init__(self, database: Database, serving: Serving) -> None:
        self._database, self.serving = database, serving
        self._predictions, self._audits, self._evidence = Latest[Checked](), Latest[Checked](), Latest[Evidence]()

    def screen(self, texts: Sequence[str], predict: Predict) -> Screening:
        """Outside any transaction, since predicting may take long. Nothing is predicted while no class is automatic."""
        if not (texts and self._thresholds(self.serving.snapshot)[1]):
            return Screening()
        snapshot, predictions = predict(texts)
        (policy, thresholds), sure = self._thresholds(snapshot), {}
        for text, answers in zip(texts, predictions, strict=True):
            answer = answers[snapshot.form.first.key]
            if answer.is_familiar and answer.label in answer.labels:
                class_id = snapshot.first.class_ids[answer.labels[0]]
                if answer.own_confidence >= thresholds.get(class_id, np.inf):
                    sure[text] = Sure(class_id, answer.own_confidence, snapshot.version)
        return Screening(policy, sure)

    def evidence(self, connection: Connection, question: Question, version: int, policy: Policy) -> Evidence:
        model, wanted = (version, is_active(connection, version), question.classes.current), policy.wanted(question)
        predictions = self._predictions.get(model, lambda: read_predictions(connection, question, version))
        audits = self._audits.get((log.head(connection), model), lambda: read_audits(connection, question))
        return self._evidence.get((model, audits.tobytes(), wanted), lambda: Evidence(predictions, audits, wanted))

    def _thresholds(self, snapshot: Snapshot) -> tuple[Policy, dict[int, float]]:
        with self._database.reading() as connection:
            policy = POLICY.read(connection)
            if not policy.precision or why_stopped(connection, policy, snapshot.classifier.settings):
                return policy, {}
            question = Form(connection).first
            evidence = self.evidence(connection, question, snapshot.version, policy)
        found = {id: evidence.of(id).threshold(precision) for id, precision in policy.wanted(question).items()}
        return policy, {id: threshold.confidence for id, threshold in found.items() if threshold}
