"""The pages' languages. A phrase is written in English, which is also its key in german.toml."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path

PHRASES: dict[str, dict[str, str]] = {
    "en": {},
    "de": tomllib.loads(Path(__file__).with_name("german.toml").read_text(encoding="utf-8")),
}
_WISH = re.compile(r"\s*([a-z]+)[a-z0-9-]*\s*(?:;\s*q=([01](?:\.\d*)?)\s*)?")


def preferred_language(accept_language: str) -> str:
    """The one of ours that the header weighs highest; among equals, the first."""
    wishes = filter(None, map(_WISH.fullmatch, accept_language.lower().split(",")))
    ours = [(wish[1], float(wish[2] or 1)) for wish in wishes if wish[1] in PHRASES]
    language, weight = max(ours, key=lambda wish: wish[1], default=("en", 1))
    return language if weight else "en"


def translator(language: str) -> Callable[[str], str]:
    return lambda phrase: PHRASES[language].get(phrase, phrase)
