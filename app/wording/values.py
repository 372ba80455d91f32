"""A message's values as JSON, for programs."""

from datetime import date

from app.wording.audiences import API, MOST_LISTED, QUOTED_LENGTH
from app.wording.message import Field, Message, Option, Place


def plain_values(message: Message) -> dict[str, object]:
    """With the place under its unit: `line`, `row` or `item` in a file, and `index` in a request's items."""
    values = {name: _plain(value) for name, value in message.values.items()}
    if place := message.place:
        values["index" if place.unit == "items" else place.unit] = place.number
        if place.member:
            values["member"] = place.member
    return values


def _plain(value: object) -> object:
    match value:
        case None | int() | float():
            return value
        case Message() | Field() | Option() | Place():
            return API.value(value, quoted=False)
        case date():
            return value.isoformat()
        case list() | tuple():
            return [_plain(each) for each in value[:MOST_LISTED]]
    return str(value)[: 10 * QUOTED_LENGTH]
