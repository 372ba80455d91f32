"""Where a file has one question's answers, and how its cells give them."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from app.errors import Invalid
from app.files.cells import is_whole_numbers, not_text
from app.files.columns import NEEDS_FORM, column_key, role_of, titles
from app.files.lists import Names, Splitter, names_in, spelled_list, unclear_separator
from app.files.marks import DASHES, YES_OR_NO, read_threshold, share_of
from app.files.options import ReadOptions
from app.files.renaming import Renaming
from app.files.table import ANSWERS, Nested, Record, Table, Typed
from app.labels.form import Question, question_named
from app.text import fold
from app.wording.message import Field, Message, Option, Place


class Given(NamedTuple):
    """An answer as the file has it, before any renaming."""

    names: Names
    spelled: str  # Goes into a made id. It is the same in every format, and with any threshold.
    is_implied: bool = False  # "None", read from blank cells.


_IMPLIED_NONE = Given((), "[]", is_implied=True)


def _spelled(names: Names) -> str:
    return "\x1f".join(sorted(names, key=fold)) or "[]"


def _share(column: str, cell: str) -> float:
    if (share := share_of(cell)) is None:
        raise Invalid(
            "bad_mark",
            "Column {column!r} has {value!r}. Write yes or no, 1 or 0, x or nothing, or a share from 0 to 1.",
            column=column,
            value=cell,
        )
    return share


class Source:
    def __init__(
        self, table: Table, question: Question, columns: list[int], options: ReadOptions, renaming: Renaming
    ) -> None:
        self.question, self.columns = question, columns
        self._table, self._options = table, options
        self._threshold = read_threshold(options.threshold)
        self._titles = [titles(table)[column] for column in columns]
        self._is_known = cache(lambda name: bool(question.classes.find(name)) or renaming.renames(question.key, name))

    def read(self, record: Record) -> Given | None:
        """None if the row leaves the question unanswered."""
        raise NotImplementedError

    def notes(self) -> Iterator[Message]:
        yield from ()

    def _cells(self) -> Iterator[str]:
        return self._table.cells_in(*self.columns)

    def _shares(self) -> dict[str, float]:
        """The share that each distinct cell means, if most cells say yes or no; else nothing.

        Going by most cells, one bad cell is refused instead of turning all marks into classes. A dash is not counted,
        since it means "none" among names too.
        """
        cells = Counter(filter(None, map(str.strip, self._cells())))
        shares = {cell: share for cell in cells if (share := share_of(cell)) is not None}
        lead = sum(count if cell in shares else -count for cell, count in cells.items() if cell not in DASHES)
        return shares if lead > 0 else {}

    def _on_threshold(self) -> Message:
        return Message(
            "shares_read",
            "In {columns!r}, a share of {threshold} or more counts as yes. {option} sets another.",
            columns=self._titles,
            threshold=self._threshold,
            option=Option("threshold"),
        )


class NameColumn(Source):
    """A class in each cell."""

    def read(self, record: Record) -> Given | None:
        cell = record.cell(self.columns[0])
        if isinstance(cell, Nested):
            raise Invalid.of(*self._not_one(cell))
        name = str(cell) if self._table.is_export else cell.removesuffix(".0") if self._is_whole else cell.strip()
        return Given((name,), name) if name.strip() else None

    def _not_one(self, cell: Nested) -> Iterator[Message]:
        has_form = bool(self._options.questions)
        yield not_text(Field(self._titles[0] if has_form else "label"), cell)
        if has_form and not isinstance(cell.value, bytes):
            yield Message(
                "takes_one",
                "The question {key!r} takes one class. Give such a column to one that takes several, with {option}.",
                key=self.question.key,
                option=Option("answer"),
            )
        elif not isinstance(cell.value, bytes):
            yield NEEDS_FORM

    @cached_property
    def _is_whole(self) -> bool:
        return is_whole_numbers(self._cells())


class ShareColumn(Source):
    """For a question with the classes yes and no: the share of votes for yes."""

    def fits(self) -> bool:
        shares = self._shares()
        if fractions := [cell for cell, share in shares.items() if 0 < share < 1]:
            return not any(map(self._is_known, fractions))
        is_numbers = bool(shares) and all(cell[0].isdigit() for cell in shares)
        return is_numbers and len(self._classes) == 2 and not any(map(self._is_known, self._cells()))

    def read(self, record: Record) -> Given | None:
        if not (cell := record.cell(self.columns[0]).strip()):
            return None
        share = _share(self._titles[0], cell)
        says_yes = share >= self._threshold
        return Given((self._classes.get(says_yes, "yes" if says_yes else "no"),), f"{share:g}")

    def notes(self) -> Iterator[Message]:
        yield self._on_threshold()

    @cached_property
    def _classes(self) -> dict[bool, str]:
        """The question's own words for yes and no."""
        return {YES_OR_NO[fold(name)]: name for name in self.question.classes.names.values() if fold(name) in YES_OR_NO}


class ListColumn(Source):
    """Any number of classes in each cell."""

    def read(self, record: Record) -> Given | None:
        cell, table = record.cell(self.columns[0]), self._table
        is_empty_list = isinstance(cell, Typed) and cell.value == []
        if is_empty_list and self._may_be_unlabelled and self._options.skip_unlabelled:
            return None
        if not (is_empty_list or cell.strip()):
            return _IMPLIED_NONE if table.is_label_studio or self._options.blank_is_none else None
        if self._is_one_name(cell):
            names: Names = (cell.strip(),)
        elif (listed := spelled_list(cell)) is not None:
            names = names_in(listed, self._threshold)
        else:
            names, cuts = self._splitter.split(cell)
            if cuts and not all(map(self._is_known, names)) and len(self._separators) > 1:
                raise unclear_separator(cell, self._separators)
        return Given(names, _spelled(names))

    def notes(self) -> Iterator[Message]:
        if self._separators and self._options.list_separator is None:
            yield Message(
                "lists_split",
                "In {column!r}, names are separated at {separators!r}. {option} names another character, or none.",
                column=self._titles[0],
                separators=sorted(self._separators),
                option=Option("list_separator"),
            )
        if "verdict" in self._table.known_columns and self._titles == ["label"]:
            yield Message(
                "one_class_judged",
                "Each row judges only one class, but is read as a whole answer: it says no to all other classes.",
            )
        if self._may_be_unlabelled and not self._options.skip_unlabelled:
            cells = (record.cell(self.columns[0]) for record in self._table.records())
            if count := sum(isinstance(cell, Typed) and cell.value == [] for cell in cells):
                yield Message(
                    "empty_lists",
                    "Rows whose empty list is read as the answer “none”: {count}. doccano writes the same for a text "
                    "that nobody has judged yet; {option} leaves such rows out.",
                    count=count,
                    option=Option("skip_unlabelled"),
                )

    @property
    def _may_be_unlabelled(self) -> bool:
        """Whether this is doccano's export, in which an empty list may be a text that nobody has judged."""
        return self._table.column("Comments") is not None and self._titles == ["label"]

    def _is_one_name(self, cell: str) -> bool:
        """Label Studio writes a lone choice as it is. An export of ours has only lists, unless someone edited it."""
        if isinstance(cell, Typed) or (self._table.is_export and cell.startswith("[")):
            return False
        return not cell.startswith(('{"', "[[")) if self._table.is_label_studio else self._is_known(cell)

    @cached_property
    def _splitter(self) -> Splitter:
        known = *self.question.classes.spellings, *self._options.mapping
        return Splitter(self._options.list_separator or None, known, self._is_known)

    @cached_property
    def _separators(self) -> set[str]:
        """All separators that stand between two names somewhere in the column."""
        found: set[str] = set()
        for cell in self._cells():
            try:
                if not self._is_one_name(cell) and spelled_list(cell) is None:
                    found |= self._splitter.split(cell)[1]
            except Invalid:
                continue  # The fault is reported when its row is read.
        return found


class MarkColumns(Source):
    """A column for each class, whose cells say yes or no."""

    _has_shares = False

    def fits(self) -> bool:
        """Whether a lone column is of this kind, and not one of lists."""
        title = self._titles[0]
        if role_of(title) == "label" or question_named(title.removeprefix(f"{ANSWERS}."), [self.question]):
            return False
        has_names = any(isinstance(cell, Typed) or self._is_known(cell) for cell in self._cells())
        return not has_names and bool(self._shares())

    def read(self, record: Record) -> Given | None:
        shares: dict[str, float] = {}
        for column, title, name in zip(self.columns, self._titles, self._names, strict=True):
            if cell := record.cell(column).strip():
                shares[name] = _share(title, cell)
        self._has_shares |= any(0 < share < 1 for share in shares.values())
        names = tuple(name for name, share in shares.items() if share >= self._threshold)
        if self.question.kind == "one" and len(names) > 1:
            raise Invalid(
                "several_marked",
                "The question {key!r} takes one class, but {names!r} are marked.",
                key=self.question.key,
                names=names,
            )
        if self.question.kind == "one" and not names:
            return None
        if not shares:
            return _IMPLIED_NONE if self._options.blank_is_none or not self._ever_says_no else None
        if len(shares) < len(set(self._names)) and self._ever_says_no:
            self._gaps.append(record.place)
        return Given(names, _spelled(tuple(name for name, share in shares.items() if share)))

    def notes(self) -> Iterator[Message]:
        if self._has_shares:
            yield self._on_threshold()
        if self._gaps:
            yield Message(
                "gaps_as_no",
                "Some cells for {key!r} are blank or show an error, and count as no: {places}.",
                key=self.question.key,
                places=self._gaps,
            )

    @cached_property
    def _gaps(self) -> list[Place]:
        """The rows so far that fill only some of the columns."""
        return []

    @cached_property
    def _names(self) -> list[str]:
        """A column named national_origin stands for the class "national origin", if there is one."""
        header, classes = self._table.header, {column_key(name): name for name in self.question.classes.names.values()}
        names = [(header[column].strip() if header else "") or str(column + 1) for column in self.columns]
        return [name if self._is_known(name) else classes.get(column_key(name), name) for name in names]

    @cached_property
    def _ever_says_no(self) -> bool:
        """Whether any cell says less than a full yes. If none does, as in a sheet of crosses, a blank means no."""
        return any(share_of(cell) not in (None, 1) for cell in self._cells())


def source_for(
    table: Table, question: Question, columns: list[int], options: ReadOptions, renaming: Renaming
) -> Source:
    parts = table, question, columns, options, renaming
    choices = (choice for name, choice in options.answers.items() if question_named(name, [question]))
    if len(columns) > 1 or any(choice.endswith(",") for choice in choices):
        return MarkColumns(*parts)
    may_be_numbers = bool(options.questions) and not table.is_export and not table.is_label_studio
    if question.kind == "many":
        return marks if may_be_numbers and (marks := MarkColumns(*parts)).fits() else ListColumn(*parts)
    return shares if may_be_numbers and (shares := ShareColumn(*parts)).fits() else NameColumn(*parts)
