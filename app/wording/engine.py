"""The engine's errors as messages."""

from app.wording.message import Message
from cl_engine import EngineError


def message_of(error: EngineError) -> Message:
    values = {name: message_of(each) if isinstance(each, EngineError) else each for name, each in error.values.items()}
    return Message(error.code, error.text, hint=error.hint, **values)
