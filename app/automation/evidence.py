"""Reading what a model named for cases that it had not learned, and whether their labels agree."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, Text, cast, select

from app.automation.thresholds import CHECKED, MEMORY, Checked
from app.database.tables import automatic_decisions, cases, events, lineages, prequential, reports, versions
from app.labels.choices import choice_in, chosen_classes
from app.labels.form import Question
from app.labels.weights import WEIGHT
from app.versions.lineages import IS_ACTIVE

AUDITS_READ = 2000

# A lineage that has ended does not keep its predictions.
_ACTIVE = select(*versions.c["lineage_id", "place"]).join_from(versions, lineages).where(IS_ACTIVE)


def is_active(connection: Connection, version: int) -> bool:
    return connection.execute(_ACTIVE.where(versions.c.version == version)).first() is not None


def read_predictions(connection: Connection, question: Question, version: int) -> Checked:
    """The prequential predictions up to that version, except those of release 1.0, which stored no confidence."""
    if not (own := connection.execute(_ACTIVE.where(versions.c.version == version)).first()):
        return np.zeros(0, CHECKED)
    query = (
        select(*prequential.c["case_id", "class_ids", "confidence"], prequential.c.place)
        .join_from(prequential, cases)
        .where(prequential.c.lineage_id == own.lineage_id, prequential.c.question_id == question.id)
        .where(prequential.c.place < own.place, prequential.c.confidence.is_not(None))
    )
    return _checked(connection, question, query.order_by(prequential.c.case_id.desc()).limit(MEMORY))


def read_audits(connection: Connection, question: Question) -> Checked:
    """The audits that officers have decided, whether or not they are learned."""
    decision = automatic_decisions.c
    query = (
        select(reports.c.case_id, cast(decision.class_id, Text).label("class_ids"), decision.confidence)
        .add_columns(reports.c.case_id.label("place"))
        .join_from(automatic_decisions, reports)
        .join(cases, cases.c.id == reports.c.case_id)
        .where(decision.is_audit)
    )
    return _checked(connection, question, query.order_by(decision.report_id.desc()).limit(AUDITS_READ))


def _checked(connection: Connection, question: Question, named: Select[Any]) -> Checked:
    """A prediction of several classes counts as its likeliest, and one of none as the class 0."""
    query = named.add_columns(chosen_classes(question.id).label("chosen"), WEIGHT)
    rows = connection.execute(query.join(events, events.c.number == cases.c.last_event).where(WEIGHT > 0)).all()
    texts = {text for row in rows for text in (row.class_ids, row.chosen) if text}
    classes = {text: question.classes.merged(choice_in(text).class_ids) for text in texts}
    checked = [
        (row.case_id, class_id, row.confidence, class_id in classes[row.chosen], row.weight)
        for row in sorted(rows, key=lambda row: row.place)
        if row.chosen
        for class_id in classes[row.class_ids][:1] or [0]
    ]
    return np.array(checked, CHECKED)
