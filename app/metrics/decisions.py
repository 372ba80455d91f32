"""Counting automatic decisions, their appeals and their audits. Only the audits tell how often they are right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, null, select

from app.database.tables import automatic_decisions, cases, events, past_decisions, reports
from app.labels.choices import choice_in, chosen_classes, ids_as_text
from app.labels.form import Form, Question
from app.labels.weights import APPEAL
from app.metrics.figures import Interval
from app.metrics.intervals import wilson


class Group(NamedTuple):
    """Reports that passed a threshold and are alike in all that is counted. Classes are as they are after merges."""

    period: str
    class_id: int
    weight: float | None  # As in `reports`.
    answer: tuple[int, ...] | None  # A person's.
    reports: int


class DecisionFigures(BaseModel):
    automatic: int = Field(description="Decisions, whether or not they were appealed.")
    appeals: int
    reversals: int = Field(description="Appeals that a person has decided otherwise.")
    audits: int = Field(description="Those that are decided.")
    precision: float | None = Field(description="The share of the audits in which the officer agreed.")
    precision_interval: Interval | None


def read_groups(connection: Connection, question: Question, *among: ColumnElement[bool]) -> list[Group]:
    """Of the selected rows of `automatic_decisions`. Most were never reviewed, and those need no other table."""
    kind, answer = automatic_decisions.c["period", "class_id"], chosen_classes(question.id).label("answer")
    is_reviewed = automatic_decisions.c.is_audit | automatic_decisions.c.appealed_at.is_not(None)
    unreviewed = select(*kind, null(), null(), func.count()).where(~is_reviewed, *among).group_by(*kind)
    reviewed = (
        select(*kind, reports.c.weight, answer)
        .join_from(automatic_decisions, reports)
        .outerjoin(cases, cases.c.id == reports.c.case_id)
        .outerjoin(events, events.c.number == cases.c.last_event)
        .where(is_reviewed, *among)
        .subquery()
    )
    queries = unreviewed, select(reviewed, func.count()).group_by(*reviewed.c)
    return [group for query in queries for group in _groups(question, connection.execute(query))]


def all_groups(connection: Connection, question: Question) -> list[Group]:
    """With those that retention has erased. Only the first question has any."""
    past = select(*past_decisions.c[Group._fields])
    return read_groups(connection, question) + _groups(question, connection.execute(past)) if question.is_first else []


def keep_groups(connection: Connection, expired: ColumnElement[bool]) -> None:
    """Store the counts of the reports that retention is about to erase."""
    numbers = select(reports.c.id).outerjoin(cases, cases.c.id == reports.c.case_id).where(expired).correlate(None)
    groups = read_groups(connection, Form(connection).first, automatic_decisions.c.report_id.in_(numbers))
    if rows := [
        each._asdict() | {"answer": None if each.answer is None else ids_as_text(each.answer)} for each in groups
    ]:
        connection.execute(past_decisions.insert(), rows)


def decided_audits(groups: Iterable[Group]) -> list[tuple[int, tuple[int, ...], float]]:
    """For each group of them: the model's class, the officer's answer, and how many reports the group stands for."""
    return [
        (each.class_id, each.answer, each.weight * each.reports)
        for each in groups
        if each.weight and each.answer is not None
    ]


def decision_figures(groups: Sequence[Group]) -> DecisionFigures:
    appeals = [each for each in groups if each.weight == APPEAL]
    audits = [each for each in groups if each.weight and each.answer is not None]
    total, squares = (sum((each.weight or 0) ** power * each.reports for each in audits) for power in (1, 2))
    right = sum(weight for class_id, answer, weight in decided_audits(audits) if class_id in answer)
    return DecisionFigures(
        automatic=sum(each.reports for each in groups if not each.weight),
        appeals=sum(each.reports for each in appeals),
        reversals=sum(each.reports for each in appeals if each.answer is not None and each.class_id not in each.answer),
        audits=sum(each.reports for each in audits),
        precision=right / total if audits else None,
        precision_interval=wilson(right / total, total**2 / squares) if audits else None,
    )


def _groups(question: Question, rows: Iterable[tuple[str, int, float | None, str | None, int]]) -> list[Group]:
    known = question.classes
    return [
        Group(period, known.current[id], weight, known.merged(choice_in(answer).class_ids) if answer else None, count)
        for period, id, weight, answer, count in rows
        if id in known.current
    ]
