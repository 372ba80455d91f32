"""Taking sure reports out of the inbox, but for a random share of audits."""

import random
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from app.automation.automator import Screening
from app.automation.policy import POLICY
from app.database.batches import batches, rows_in
from app.database.tables import automatic_decisions, cases, choices, now, reports, texts
from app.labels.form import Form, Question
from app.labels.rules import period_of
from app.settings import LabelRules
from app.webhooks.outbox import announce_automatic


def decide_sure(connection: Connection, ids: Sequence[str], screening: Screening, rules: LabelRules) -> dict[str, str]:
    """In the transaction that has just added the reports with these ids. Returns the automatic ones' labels."""
    if not (ids and screening.sure) or POLICY.read(connection) != screening.policy:
        return {}
    form, share, made_at = Form(connection), screening.policy.audit_share, now()
    query = select(*reports.c["id", "public_id", "text_id"], texts.c.text).join_from(reports, texts)
    rows = [row for row in rows_in(connection, query, reports.c.public_id, ids) if row.text in screening.sure]
    given = _given_by_people(connection, form.first, {row.text_id for row in rows})
    passed = {
        row: sure
        for row in sorted(rows)
        if (sure := screening.sure[row.text]).class_id in form.first.classes.names
        if all(sure.class_id in answer for answer in given.get(row.text_id, ()))
    }
    audits = {row.id for row in passed if random.random() < share}
    made = {"made_at": made_at, "period": period_of(made_at, rules.period)}
    for batch in batches(list(passed)):
        decisions = [
            {"report_id": row.id, "is_audit": row.id in audits, **passed[row]._asdict(), **made} for row in batch
        ]
        connection.execute(automatic_decisions.insert(), decisions)
        numbers = {row.id for row in batch}
        connection.execute(
            reports.update().where(reports.c.id.in_(numbers - audits)).values(decided=True, decided_at=made_at)
        )
        connection.execute(
            reports.update().where(reports.c.id.in_(numbers & audits)).values(weight=1 / share, blind=True)
        )
    automatic = [(row.id, row.public_id, sure.class_id) for row, sure in passed.items() if row.id not in audits]
    announce_automatic(connection, form, automatic)
    return {public_id: form.first.classes.name(class_id) for _, public_id, class_id in automatic}


def _given_by_people(
    connection: Connection, question: Question, text_ids: Collection[int]
) -> dict[int, list[set[int]]]:
    """By text, the answers of its cases. The model never overrules those."""
    answered = (choices.c.event == cases.c.last_event) & (choices.c.question_id == question.id)
    query = select(*cases.c["text_id", "id"], choices.c.class_id).join_from(cases, choices, answered)
    by_text: dict[int, dict[int, set[int]]] = {}
    for text_id, case_id, class_id in rows_in(connection, query, cases.c.text_id, text_ids):
        by_text.setdefault(text_id, {}).setdefault(case_id, set()).add(question.classes.current.get(class_id, 0))
    return {text_id: list(by_case.values()) for text_id, by_case in by_text.items()}
