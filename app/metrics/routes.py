from fastapi import APIRouter, Request, Response

from app.metrics.prometheus import CONTENT_TYPE, exposition
from app.metrics.report import Metrics, read_metrics
from app.web.context import Context, Monitoring

router = APIRouter(tags=["metrics"])


@router.get("/metrics", response_model=Metrics, responses={200: {"content": {"text/html": {}, "text/plain": {}}}})
def metrics(request: Request, response: Response, context: Monitoring) -> Metrics | Response:
    """JSON by default, the dashboard for a browser, the Prometheus format for a scraper."""
    accept = request.headers.get("accept", "").replace(" ", "")
    # Some HTTP clients list a plain text/plain and want JSON. Prometheus always names a version.
    if "application/openmetrics-text" in accept or "text/plain;version=" in accept:
        return prometheus(context)
    response.headers["Vary"] = "Accept"
    return _read(context)


@router.get("/metrics/prometheus", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def prometheus(context: Monitoring) -> Response:
    return Response(exposition(_read(context)), media_type=CONTENT_TYPE)


def _read(context: Context) -> Metrics:
    with context.reading() as connection:
        metrics = read_metrics(connection)
    if metrics.model_version != context.service.serving.snapshot.version:
        context.service.serving.refresh()
    return metrics
