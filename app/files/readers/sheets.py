"""Choosing among the sheets of a workbook or the files of a zip."""

from app.errors import Invalid
from app.files.columns import position_in
from app.text import fold
from app.wording.message import Option


def named_sheet(names: list[str], choice: str) -> str:
    for name in sorted(names, key=lambda name: name != choice):
        if fold(name) == fold(choice):
            return name
    if (position := position_in(choice)) and position <= len(names):
        return names[position - 1]
    raise Invalid(
        "no_such_sheet",
        "{option}: there is no sheet {name!r}. The choices are {names!r}.",
        option=Option("sheet"),
        name=choice,
        names=names,
    )
