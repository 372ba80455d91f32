from fastapi import APIRouter

from app.automation.policy import Choice, set_policy
from app.automation.report import Automation, Preview, read_automation, read_preview
from app.web.context import Administering, Context, Monitoring

router = APIRouter(tags=["automation"])


@router.get("/automation")
def automation(context: Monitoring) -> Automation:
    """Each automatic class's threshold and what it lets pass, and the recent decisions with their audits."""
    return _read(context)


@router.put("/automation")
def choose(body: Choice, context: Administering) -> Automation:
    """Choose the automatic classes. It holds for every server from the answer on."""
    with context.writing() as connection:
        set_policy(connection, context.caller, body)
    return _read(context)


@router.get("/admin/automation", include_in_schema=False)
def preview(context: Administering) -> Preview:
    with context.reading() as connection:
        return read_preview(connection, context.service.automator)


def _read(context: Context) -> Automation:
    context.service.serving.refresh()
    with context.reading() as connection:
        return read_automation(connection, context.service.automator)
