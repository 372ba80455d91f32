from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.access.roles import Right
from app.automation.gauges import automation_gauges
from app.automation.report import is_in_use
from app.labels.form import Form
from app.metrics.agreement import AgreementReport, read_agreement
from app.metrics.decisions import all_groups
from app.metrics.prometheus import CONTENT_TYPE, exposition
from app.metrics.report import Metrics, read_metrics
from app.metrics.transparency import transparency_csv
from app.metrics.workload import MOST_DAYS, Workload, read_workload
from app.model_card.card import read_card
from app.model_card.schemas import ModelCard
from app.web.context import Context, Monitoring, QuestionKey
from app.web.pages import is_navigation, render, wants_page
from app.webhooks.gauges import webhook_gauges
from app.wording.audiences import API, Audience

router = APIRouter(tags=["metrics"])


@router.get("/metrics", response_model=Metrics, responses={200: {"content": {"text/html": {}, "text/plain": {}}}})
def metrics(
    request: Request, response: Response, context: Monitoring, question: QuestionKey = None
) -> Metrics | Response:
    """JSON by default, the dashboard for a browser, the Prometheus format for a scraper."""
    accept = request.headers.get("accept", "").replace(" ", "")
    # Some HTTP clients list a plain text/plain and want JSON. Prometheus always names a version.
    if "application/openmetrics-text" in accept or "text/plain;version=" in accept:
        return prometheus(context)
    if wants_page(request):
        return dashboard(request, context)
    response.headers["Vary"] = "Accept"
    return _read(context, context.audience, question)


@router.get("/dashboard", include_in_schema=False)
def dashboard(request: Request, context: Monitoring) -> Response:
    with context.reading() as connection:
        return render(
            request, "dashboard.html", automates=is_in_use(connection), may_read=context.caller.may(Right.READ)
        )


@router.get("/metrics/prometheus", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def prometheus(context: Monitoring) -> Response:
    with context.reading() as connection:
        metrics = read_metrics(connection)
        served = context.service.serving.snapshot.classifier.settings
        text = exposition(connection, metrics) + webhook_gauges(connection) + automation_gauges(connection, served)
    _serve_as_reported(context, metrics)
    return Response(text, media_type=CONTENT_TYPE)


@router.get("/metrics/transparency.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def transparency(context: Monitoring, question: QuestionKey = None) -> Response:
    """Accuracy, precision, recall and counts by period and class."""
    headers = {"Content-Disposition": 'attachment; filename="replaydesk-transparency.csv"'}
    metrics = _read(context, API, question)
    with context.reading() as connection:
        asked = Form(connection).get(question)
        groups = all_groups(connection, asked)
    return Response(transparency_csv(metrics, groups, asked.classes.names), headers=headers, media_type="text/csv")


@router.get("/agreement")
def agreement(context: Monitoring, question: QuestionKey = None) -> AgreementReport:
    """How far officers agree with each other, and which classes they confuse."""
    with context.reading() as connection:
        return read_agreement(connection, question)


@router.get("/workload")
def workload(context: Monitoring, days: Annotated[int, Query(ge=1, le=MOST_DAYS)] = 30) -> Workload:
    """The reports that came in and were decided on each day, the backlog, and how long reports wait."""
    with context.reading() as connection:
        return read_workload(connection, days)


@router.get("/model-card", response_model=ModelCard, responses={200: {"content": {"text/html": {}}}})
def model_card(request: Request, response: Response, context: Monitoring) -> ModelCard | Response:
    """What the served model learned from, how well it does, and its known limits. A browser gets a page to print."""
    context.service.serving.refresh()
    with context.reading() as connection:
        card = read_card(connection, context.service.automator, context.audience)
    if is_navigation(request):
        return render(request, "model_card.html", card=card)
    response.headers["Vary"] = "Accept"
    return card


def _read(context: Context, audience: Audience, question: str | None) -> Metrics:
    with context.reading() as connection:
        metrics = read_metrics(connection, audience, question, with_names=context.caller.may(Right.ADMINISTER))
    _serve_as_reported(context, metrics)
    return metrics


def _serve_as_reported(context: Context, metrics: Metrics) -> None:
    if metrics.model_version != context.service.serving.snapshot.version:
        context.service.serving.refresh()
