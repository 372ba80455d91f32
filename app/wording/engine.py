"""The engine's errors as messages."""

from app.wording.message import Message
from cl_engine import EngineError


def message_of(error: EngineError) -> Message:
    return Message("engine_error", "{cause}", cause=str(error))
