"""Several names in one cell: a real list, a list that is spelled out, or names with a separator between them."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from typing import Any

from app.errors import Invalid
from app.files.marks import DASHES, reaches
from app.files.table import Typed
from app.text import clean, fold
from app.wording.message import Option

Names = tuple[str, ...]

SEPARATORS = r"[,;|\n]|(?<=\S)#(?=\S)"  # doccano's # has no spaces around it, unlike that of "C# and #tags".
_NONE = "none", "keine", "set()", *DASHES
_BRACKETS = "[]", "{}", "()"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_STRINGS = re.compile(rf"(?:(?:{_QUOTED})[\s,]*)+")
_ZERO_OR_ONE = re.compile(r"[01](\.0*)?")
_OPENS_A_LIST = re.compile(r"""[\[{(]\s*['"]""")


def spelled_list(cell: str) -> Any:
    """The list or object that a cell holds or spells, as JSON, Python or NumPy write it. None if it is neither.

    >>> spelled_list('["a", 2]'), spelled_list("['a' \\"it's\\"]"), spelled_list("a, b")
    (['a', '2'], ['a', "it's"], None)
    """
    if isinstance(cell, Typed):
        return cell.value
    text = cell.strip()
    if text[:1] + text[-1:] in _BRACKETS:
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str, parse_float=str, strict=False)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About an escape that Python does not know.
            if _STRINGS.fullmatch(inner := text[1:-1].strip()):
                # One by one, since Python would join NumPy's strings, which have no commas between them.
                return list(map(ast.literal_eval, re.findall(_QUOTED, inner)))
            if isinstance(value := ast.literal_eval(text), list | tuple | dict):
                return value
    if _OPENS_A_LIST.match(text):
        raise _unreadable(cell)
    return None


def names_in(value: Any, threshold: float) -> Names:
    """The names in a list, in Label Studio's {"choices": [...]}, or in an object of scores by name."""
    whole = value
    if isinstance(value, dict) and isinstance(value.get("choices"), list):
        value = value["choices"]
    elif isinstance(value, dict):
        scores = {name: reaches(str(score or 0), threshold) for name, score in value.items()}
        value = None if None in scores.values() else [name for name, is_reached in scores.items() if is_reached]
    if isinstance(value, list | tuple):
        # Label Studio gives a nested choice as its path from the top.
        leaves = [each[-1] if isinstance(each, list) and each else each for each in value]
        if all(isinstance(name, str | int) for name in leaves):
            return _distinct(leaves)
    raise _unreadable(json.dumps(whole, ensure_ascii=False, default=str))


def _distinct(listed: Sequence[str | int]) -> Names:
    """Refuses a vector with a mark for each class. [0, 1] may be two classes' numbers, but [0, 1, 0] cannot."""
    names = [name for each in listed if (name := clean(str(each)).strip())]
    words = " ".join(names).split()  # NumPy writes no commas.
    if bool in map(type, listed) or (len(set(words)) < len(words) and all(map(_ZERO_OR_ONE.fullmatch, words))):
        raise Invalid(
            "list_of_marks",
            "{value!r} says yes or no for each class, but does not name the classes. "
            "List their names, or give each class a column of its own.",
            value=", ".join(names),
        )
    return tuple(dict.fromkeys(names))


def looks_like_several(name: str, others: Container[str]) -> bool:
    """Whether it is spelled like a list, or joins a name that also stands alone to something else."""
    parts = re.split(SEPARATORS, name)
    return bool(_OPENS_A_LIST.match(name)) or (len(parts) > 1 and any(part.strip() in others for part in parts))


def _unreadable(cell: str) -> Invalid:
    return Invalid("bad_list", '{value!r} is not a list of names. Write it like ["a", "b"].', value=clean(cell))


class Splitter:
    """Cuts a cell at its separators, except within a name that `is_known`. `known` are all such names."""

    def __init__(self, separator: str | None, known: Iterable[str], is_known: Callable[[str], bool]) -> None:
        pattern = SEPARATORS if separator is None else "(?!)" if separator == "none" else re.escape(separator)
        self._pattern, self._is_known = re.compile(f"({pattern})"), is_known
        # With a letter on either side, so that a # at the name's edge counts too.
        self._most_within = max((len(self._pattern.findall(f"a{name}a")) for name in known), default=0)

    def split(self, cell: str) -> tuple[Names, set[str]]:
        """The names, and the separators at which it was cut."""
        text = cell.strip()
        if text[:1] + text[-1:] in _BRACKETS[:2] and not self._is_known(text):
            text = text[1:-1]
        if fold(text) in _NONE and not self._is_known(text):
            return (), set()
        parts, names, cuts, start = self._pattern.split(text), [], set(), 0  # Pieces and separators take turns.
        while start < len(parts):
            ends = range(min(start + 2 * self._most_within, len(parts) - 1), start, -2)
            end = next((end for end in ends if self._is_known("".join(parts[start : end + 1]))), start)
            names.append("".join(parts[start : end + 1]).strip())
            cuts.update(parts[end + 1 : end + 2])
            start = end + 2
        return _distinct(names), cuts


def unclear_separator(cell: str, separators: Iterable[str]) -> Invalid:
    return Invalid(
        "separator_unclear",
        "It is unclear how many names {value!r} holds, since its column has each of {separators!r}. "
        "Name the one that stands between names with {option}.",
        value=cell,
        separators=sorted(separators),
        option=Option("list_separator"),
    )
