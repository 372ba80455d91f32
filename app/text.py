"""How users' strings are stored and compared, the same on every database."""

import hashlib
import re
import unicodedata

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def fold(name: str) -> str:
    """The form in which two spellings of a class name are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
