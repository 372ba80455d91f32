"""Comparing text as a reader does, with the same result on SQLite and on PostgreSQL in any locale.

Letter case does not matter, ß is SS, and an umlaut is the same whether it is one code point or two.
"""

import unicodedata
from typing import Any

from sqlalchemy import ColumnElement, Integer, Text, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from app.text import clean


class folded(FunctionElement[str]):
    """The SQL function that gives the form in which two spellings are equal."""

    type = Text()
    inherit_cache = True


class _position(FunctionElement[int]):
    """Where the second text starts in the first, or 0. Unlike LIKE, it gives no character a special meaning."""

    type = Integer()
    inherit_cache = True


def contains(column: ColumnElement[str], needle: str) -> ColumnElement[bool]:
    return _position(folded(column), _folded_needle(needle)) > 0


def equals(column: ColumnElement[str], needle: str) -> ColumnElement[bool]:
    return folded(column) == _folded_needle(needle)


def fold_for_search(text: str | None) -> str | None:
    """`folded` for SQLite. Going through lower case turns ẞ into ß, whose upper case is SS. İ is the Turkish I."""
    return text and unicodedata.normalize("NFC", text.lower().upper()).replace("İ", "I")


def _folded_needle(needle: str) -> folded:
    return folded(literal(clean(needle), Text))


@compiles(folded)
def _write_folded(element: folded, compiler: SQLCompiler, **options: Any) -> str:
    text = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"folded({text})"
    return f"""replace(normalize(upper(lower(({text}) COLLATE "und-x-icu")), NFC), 'İ', 'I')"""


@compiles(_position)
def _write_position(element: _position, compiler: SQLCompiler, **options: Any) -> str:
    function = "instr" if compiler.dialect.name == "sqlite" else "strpos"
    return f"{function}({compiler.process(element.clauses, **options)})"
