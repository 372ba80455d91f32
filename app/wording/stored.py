"""Messages in a text column, kept so that each reader can have them in their own language."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from app.wording.audiences import Audience
from app.wording.message import Message
from app.wording.values import plain_values


def to_text(messages: Iterable[Message]) -> str:
    return json.dumps([_packed(message) for message in messages])


def worded(stored: str | None, audience: Audience) -> str | None:
    """Release 1.0 stored finished English sentences, which are given as they are."""
    if stored is None or not stored.startswith("[{"):
        return stored
    return audience.lines(map(_unpacked, json.loads(stored)))


def _packed(message: Message) -> dict[str, Any]:
    values = message.values.items()
    return {
        "code": message.code,
        "text": message.text,
        "plural": message.plural,
        "hint": message.hint,
        "values": plain_values(message),
        "times": [name for name, value in values if isinstance(value, datetime)],
        "messages": {name: _packed(value) for name, value in values if isinstance(value, Message)},
    }


def _unpacked(packed: dict[str, Any]) -> Message:
    values = packed["values"]
    values |= {name: datetime.fromisoformat(values[name]) for name in packed["times"]}
    values |= {name: _unpacked(inner) for name, inner in packed["messages"].items()}
    message = Message(packed["code"], packed["text"], hint=packed["hint"], **values)
    message.plural = packed["plural"]
    return message
