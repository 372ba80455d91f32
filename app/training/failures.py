"""What is stored and shown about an error that stopped a trainer or a tuner."""

from collections.abc import Sequence

from app.errors import ServiceError
from app.wording.engine import message_of
from app.wording.message import Message
from cl_engine import EngineError


def failure_messages(error: Exception, *, otherwise: Message) -> Sequence[Message]:
    """Only our own errors are sure to quote no reported text. Any other is replaced by `otherwise`."""
    if isinstance(error, ServiceError):
        return error.messages
    return [message_of(error) if isinstance(error, EngineError) else otherwise]
