"""How users' strings are stored and compared, the same on every database."""

import hashlib
import re
import unicodedata

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def fold(name: str) -> str:
    """Without letter case and surrounding spaces. Stored names and ids are made with it, so it must never change."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def name_key(name: str) -> str:
    """The form in which two spellings of a class name are equal. Turkish pairs I with ı and İ with i, so all are i."""
    return fold(name).replace("ı", "i").replace("i\u0307", "i")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
