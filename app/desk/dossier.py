"""All that is stored under one id, for the page that an office prints: the case, its report, and what others logged."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, select

from app.access.roles import Caller, Right
from app.database.tables import (
    audit,
    automatic_decisions,
    cases,
    deliveries,
    doubts,
    events,
    imports,
    now,
    reports,
    texts,
    webhooks,
)
from app.errors import NotFound
from app.labels.case_file import CaseEvent, CaseHistory, case_history
from app.labels.choices import Choice, as_choices, choice_in
from app.labels.form import Answer, Form
from app.labels.particulars import particulars_of
from app.labels.schemas import Particulars
from app.webhooks.addresses import log_name

# The audit log's actions whose subject is an id. Another subject, such as a version's number, may only look like one.
_ACTIONS = (
    *("labelled", "corrected", "withdrew", "added a note", "changed the date of", "appealed"),
    *("confirmed", "took back a confirmation"),
    *("asked for a second opinion", "gave a second opinion", "took back a second opinion", "settled a conflict"),
    *("set a legal hold", "lifted a legal hold", "erased", "erased report"),
)

Status = Literal["labelled", "withdrawn", "erased", "queued", "automatic"]


class DossierDecision(NamedTuple):
    event: CaseEvent
    file: str | None  # Of its import.
    withdrawn: bool
    restored: bool  # It brings an earlier decision back, with that one's date, after later ones were withdrawn.


class Advice(NamedTuple):
    """What a model made of the text."""

    answers: dict[str, Answer]
    version: int | None = None
    probability: float | None = None


class DossierDelivery(NamedTuple):
    queued_at: datetime
    receiver: str


@dataclass
class Dossier:
    id: str
    form: Form
    status: Status
    text: str | None
    particulars: Particulars
    legal_hold: bool
    occurred_at: datetime | None
    case: CaseHistory | None
    report: Row[Any] | None  # With the columns of its automatic decision, which are null without one.
    has_namesake: bool  # A report with another text has this case's id.
    decisions: list[DossierDecision] = field(default_factory=list)
    doubts: list[Advice] = field(default_factory=list)  # With the probability of the case's own answer.
    suggestion: Advice | None = None  # For a report that waits.
    sure_answer: Advice | None = None  # Of an automatic decision or an audit.
    withholds_advice: bool = False
    log: list[Row[Any]] | None = None  # None if the reader may not see it, and then there are no deliveries either.
    deliveries: list[DossierDelivery] = field(default_factory=list)
    read_at: datetime = field(default_factory=now)

    @property
    def settled_as(self) -> CaseEvent | None:
        """The decision that stood once the conflict was settled."""
        if not (self.case and self.case.review_details and (at := self.case.review_details.settled_at)):
            return None
        earlier = [event for event in self.case.history if event.decided_at <= at]
        return max(earlier, key=lambda event: (event.decided_at, event.event), default=None)


def read_dossier(connection: Connection, caller: Caller, public_id: str, *, of_report: bool = False) -> Dossier:
    """A case and a report with different texts can have one id. It then means the case, unless `of_report`."""
    case, report, has_namesake = _find(connection, public_id, of_report)
    if (stored := case or report) is None:
        raise NotFound("unknown_case_or_report", "No case and no report has the id {id!r}.", id=public_id)
    dossier = Dossier(
        id=stored.public_id,
        form=Form(connection),
        status=case.status if case else _status_of(stored),
        text=connection.scalar(select(texts.c.text).where(texts.c.id == stored.text_id)),
        particulars=Particulars(**particulars_of(stored)),
        legal_hold=any(row.legal_hold for row in (case, report) if row),
        occurred_at=stored.occurred_at,
        case=case_history(connection, case.public_id) if case else None,
        report=report,
        has_namesake=has_namesake,
    )
    if case and dossier.case:
        dossier.decisions = _decisions(connection, case.id, dossier.case)
        dossier.doubts = _doubts(connection, dossier.form, case.id)
    if report:
        _add_advice(dossier, report, caller)
    if caller.may(Right.AUDIT):
        named = audit.c.subject.in_({row.public_id for row in (case, report) if row}) & audit.c.action.in_(_ACTIONS)
        dossier.log = list(connection.execute(select(audit).where(named).order_by(audit.c.id)))
        dossier.deliveries = _deliveries(connection, report.id) if report else []
    return dossier


def _find(connection: Connection, public_id: str, of_report: bool) -> tuple[Row[Any] | None, Row[Any] | None, bool]:
    """A case and its report, and whether another report has that id."""
    automatic = automatic_decisions.c["class_id", "confidence", "version", "made_at", "is_audit", "appealed_at"]
    all_reports = select(reports, *automatic).outerjoin_from(reports, automatic_decisions)
    case = connection.execute(select(cases).where(cases.c.public_id == public_id)).first()
    report = connection.execute(all_reports.where(reports.c.public_id == public_id)).first()
    if case and report and (report.case_id == case.id or (not report.case_id and report.text_id == case.text_id)):
        return case, report, False
    if case and not (report and of_report):
        return case, connection.execute(all_reports.where(reports.c.case_id == case.id)).first(), report is not None
    return report and connection.execute(select(cases).where(cases.c.id == report.case_id)).first(), report, False


def _status_of(report: Row[Any]) -> Status:
    return "erased" if report.text_id is None else "automatic" if report.decided else "queued"


def _decisions(connection: Connection, case_id: int, case: CaseHistory) -> list[DossierDecision]:
    query = select(*events.c["number", "withdrawn"], imports.c.file).outerjoin_from(events, imports)
    rows = {row.number: row for row in connection.execute(query.where(events.c.case_id == case_id))}
    found: list[DossierDecision] = []
    for event in case.history:
        # A restored decision is stored again, and the original is marked as withdrawn although nobody withdrew it.
        same = [each.withdrawn and _is_same(each.event, event) for each in found]
        if restored := any(same):
            found[same.index(True)] = found[same.index(True)]._replace(withdrawn=False)
        found.append(DossierDecision(event, rows[event.event].file, rows[event.event].withdrawn, restored))
    return found


def _is_same(earlier: CaseEvent, later: CaseEvent) -> bool:
    is_alike = (earlier.officer, earlier.decided_at) == (later.officer, later.decided_at)
    return is_alike and later.kind in {"correction", "copy"}


def _doubts(connection: Connection, form: Form, case_id: int) -> list[Advice]:
    judged = select(doubts).where(doubts.c.case_id == case_id, doubts.c.probability.is_not(None))
    return [
        Advice(form.answers({row.question_id: choice_in(row.class_ids)}), probability=row.probability)
        for row in connection.execute(judged.order_by(doubts.c.question_id))
        if row.question_id in form.by_id
    ]


def _add_advice(dossier: Dossier, report: Row[Any], caller: Caller) -> None:
    """An officer who may yet be handed the report must not see a held-back suggestion, or that it is an audit."""
    form, waits = dossier.form, report.text_id is not None and not report.decided
    dossier.withholds_advice = waits and not caller.may(Right.AUDIT)
    if report.class_id in form.first.classes.current and not (dossier.withholds_advice and report.is_audit):
        answers = form.answers({form.first.id: Choice((report.class_id,))}, as_given=True)
        dossier.sure_answer = Advice(answers, report.version, report.confidence)
    if waits and not dossier.withholds_advice:
        answers = form.answers(as_choices(report.suggestions), as_given=True)
        if answers := answers or ({form.first.key: report.suggested} if report.suggested else {}):
            dossier.suggestion = Advice(answers, report.model_version)


def _deliveries(connection: Connection, report_id: int) -> list[DossierDelivery]:
    query = select(deliveries.c.created_at, *webhooks.c["id", "url"]).join_from(deliveries, webhooks)
    rows = connection.execute(query.where(deliveries.c.report_id == report_id).order_by(deliveries.c.id))
    return [DossierDelivery(row.created_at, log_name(row)) for row in rows]
