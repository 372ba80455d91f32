from fastapi import APIRouter
from pydantic import BaseModel

from app.errors import Unavailable
from app.web.context import Public
from cl_engine import EngineError

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/ready")
def ready(service: Public) -> Health:
    """The database answers and the version to serve is loaded."""
    try:
        service.serving.refresh()
    except Unavailable as error:  # Anyone may ask, so the cause stays in the log.
        raise Unavailable("database_unusable", "The database is not usable. The service's log says why.") from error
    except EngineError as error:
        raise Unavailable("model_unusable", "The model is not usable. The service's log says why.") from error
    return Health(status="ready")
