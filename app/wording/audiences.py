"""How a message is worded for a program, for the command line and for a page."""

from collections.abc import Iterable
from datetime import date, datetime
from string import Formatter

from app.wording.message import Field, Message, Option, Place, translatable

QUOTED_LENGTH = 60
MOST_LISTED = 30

_UNITS = {
    "line": translatable("line {number}"),
    "row": translatable("row {number}"),
    "item": translatable("item {number}"),
    "items": translatable("entry {number}"),
}


class Audience:
    """The API's wording, which is English and names its own fields. The other audiences change parts of it."""

    joins_paths = True  # Says `items.3.text`, instead of the place and then the field.

    def word(self, message: Message) -> str:
        values, place = message.values, message.place
        if self.joins_paths and place and place.unit == "items" and isinstance(field := values.get("field"), Field):
            values, place = values | {"field": Field(f"items.{place.number}.{field.path}")}, None
        text = "".join(
            literal + ("" if name is None else self.value(values[name], quoted=conversion == "r"))
            for literal, name, _, conversion in Formatter().parse(self.template(message))
        )
        return f"{self.place(place)}: {text}" if place else text

    def lines(self, messages: Iterable[Message]) -> str:
        return "\n".join(map(self.word, messages))

    def template(self, message: Message) -> str:
        text = message.plural if message.plural and message.values["count"] != 1 else message.text
        return f"{text} {message.hint}".rstrip()

    def translate(self, text: str) -> str:
        return text

    def field(self, field: Field) -> str:
        return field.path

    def option(self, option: Option) -> str:
        value = str(option.value).lower() if isinstance(option.value, bool) else option.value
        return option.name if value is None else f"{option.name}={value}"

    def place(self, place: Place) -> str:
        return f"items.{place.number}" if place.unit == "items" else self._counted(place, place.number)

    def quote(self, text: str) -> str:
        return repr(text)

    def number(self, number: float) -> str:
        return f"{number:,}"

    def day(self, day: date) -> str:
        return f"{day:%Y-%m-%d %H:%M} UTC" if isinstance(day, datetime) else day.isoformat()

    def _counted(self, place: Place, number: int) -> str:
        counted = self.translate(_UNITS[place.unit]).format(number=number)
        return f"{self.value(place.member, quoted=True)}, {counted}" if place.member else counted

    def value(self, value: object, *, quoted: bool) -> str:
        match value:
            case Message():
                return self.word(value)
            case Field():
                return self.field(value)
            case Option():
                return self.option(value)
            case Place():
                return self.place(value)
            case int() | float():
                return self.number(value)
            case date():
                return self.day(value)
            case list() | tuple():
                listed = [self.value(each, quoted=quoted) for each in value[:MOST_LISTED]]
                return ", ".join(listed + ["…"] * (len(value) > MOST_LISTED))
        text = str(value)
        return self.quote(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "…") if quoted else text


class CommandLine(Audience):
    def option(self, option: Option) -> str:
        flag = f"--{'no-' if option.value is False else ''}{option.name.replace('_', '-')}"
        return f"{flag} {option.value}" if isinstance(option.value, str) else flag


API, COMMAND = Audience(), CommandLine()
