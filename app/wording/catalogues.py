"""The pages' languages. Texts are written in English, and a gettext catalogue holds each other language."""

import gettext
import io
from functools import cache, lru_cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

FOLDER = Path(__file__).parent
LANGUAGES = "en", "de"


@lru_cache(maxsize=64)
def preferred_locale(accept_language: str) -> Locale:
    """The best of the header's locales in one of our languages. Its territory decides how dates and numbers look."""
    weighted = []
    for entry in accept_language.split(","):
        tag, _, weight = entry.replace(" ", "").partition(";q=")
        try:
            if tag.partition("-")[0].lower() in LANGUAGES and float(weight or 1) > 0:
                weighted.append((float(weight or 1), tag))
        except ValueError:
            continue
    _, tag = max(weighted, key=lambda each: each[0], default=(1, "en"))
    try:
        return Locale.parse(tag, sep="-")
    except (ValueError, UnknownLocaleError):
        return Locale(tag.partition("-")[0].lower())


@cache
def catalogue(language: str) -> Catalog:
    if language == "en":
        return Catalog(language)
    with (FOLDER / language / "messages.po").open("rb") as file:
        return read_po(file)


@cache
def translations(language: str) -> gettext.NullTranslations:
    """Compiled in memory, so that a checkout needs no build step."""
    compiled = io.BytesIO()
    write_mo(compiled, catalogue(language))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


@cache
def script_phrases(language: str) -> dict[object, object]:
    """What the pages' scripts need of the catalogue. A phrase with a plural has both forms, under its singular."""
    return {
        each.id[0] if each.pluralizable else each.id: each.string
        for each in catalogue(language)
        if any(file.endswith(".js") for file, _ in each.locations)
    }
