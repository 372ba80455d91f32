"""A page's wording: in its reader's language, naming the page's own controls."""

import re
from datetime import date, datetime

from babel import Locale
from babel.dates import format_date, format_datetime
from babel.numbers import format_decimal

from app.wording.audiences import Audience
from app.wording.captions import CAPTIONS, CHOICES, FORM_CAPTIONS
from app.wording.catalogues import translations
from app.wording.message import Field, Message, Option, Place, translatable

_QUOTED = translatable("“{text}”")
_FORM_PATH = re.compile(r"questions\.([0-9]+)\.(?:classes\.([0-9]+)\.)?(\w+)")


class PageReader(Audience):
    joins_paths = False

    def __init__(self, locale: Locale) -> None:
        self.locale, self._translations = locale, translations(locale.language)

    def word(self, message: Message) -> str:
        text = super().word(message)
        return text[:1].upper() + text[1:] if message.place else text

    def template(self, message: Message) -> str:
        if message.plural:
            return self._translations.ngettext(message.text, message.plural, int(str(message.values["count"])))
        return self.translate(message.text)

    def translate(self, text: str) -> str:
        return self._translations.gettext(text)

    def caption(self, name: str) -> str:
        if path := _FORM_PATH.match(name):
            question, listed, field = path.groups()
            if caption := FORM_CAPTIONS.get(f"questions.#.{'classes.#.' if listed else ''}{field}"):
                return self.translate(caption).format(question=int(question) + 1, listed=int(listed or 0) + 1)
        return self.translate(CAPTIONS[name]) if name in CAPTIONS else name

    def field(self, field: Field) -> str:
        return self.quote(self.caption(field.path))

    def option(self, option: Option) -> str:
        caption, choices = self.caption(option.name), CHOICES.get(option.name, {})
        return self.quote(f"{caption}: {self.translate(choices[option.value])}" if option.value in choices else caption)

    def place(self, place: Place) -> str:
        return self._counted(place, place.number + (place.unit == "items"))

    def quote(self, text: str) -> str:
        """Control characters are spelled out, since one of them may be the very fault."""
        visible = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
        return self.translate(_QUOTED).format(text=visible)

    def number(self, number: float) -> str:
        return format_decimal(number, locale=self.locale)

    def day(self, day: date) -> str:
        if isinstance(day, datetime):
            return f"{format_datetime(day, 'short', locale=self.locale)} UTC"
        return format_date(day, locale=self.locale)
