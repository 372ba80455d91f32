"""A file's rows, written back with the model's answers."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from app.errors import SCREENFUL, Conflict, Invalid
from app.files.cells import Cells, not_text
from app.files.faults import FileFaults
from app.files.formats import SHEET_COLUMNS, SHEET_ROWS, Heading, fits_in_a_cell, is_sheet, writer_for
from app.files.notes import on_columns
from app.files.options import ReadOptions
from app.files.predicted_columns import PredictedColumns
from app.files.readers.values import as_value
from app.files.table import Nested, Record, Table
from app.labels.rules import check_text
from app.serving.predictor import TURN
from app.serving.replies import answer
from app.serving.snapshot import Snapshot
from app.settings import LabelRules
from app.spreadsheet import maybe_numeral
from app.wording.message import Field, Message, Place

_MOST_ROWS = 256  # In one call of the model, however short their texts are.


def nothing_learned() -> Conflict:
    return Conflict(
        "no_model_yet",
        "The model has learned nothing yet. Label or import more texts first.",
        hint="Without a running server, `replaydesk rebuild` learns what was imported.",
    )


class FileToPredict:
    """Checks the whole table when it is made, so that a fault in the last row does not come after an hour's work."""

    def __init__(self, table: Table, options: ReadOptions, suffix: str, rules: LabelRules) -> None:
        """`suffix` names the format that it will be written in."""
        self._table, self._options, self._suffix, self._rules = table, options, suffix, rules
        faults, for_a_sheet = FileFaults(), is_sheet(suffix)
        self._text_column = Cells(table, ("text",), options, faults, dispensable=()).found["text"]
        self.rows = self.characters = self._unanswered = 0
        self._first_unanswered: list[Place] = []
        for record in table.records():
            self.rows += 1
            self.characters += sum(map(len, record.cells))
            if fault := record.fault or self._fault_in(record, for_a_sheet):
                faults.note(fault, record.place)
            elif self._text_of(record) is None:
                self._unanswered += 1
                self._first_unanswered += [record.place] * (self._unanswered <= 2 * SCREENFUL)
        faults.refuse()

    def write(
        self, out: BinaryIO, snapshot: Snapshot, advance: Callable[[int], None], *, scores: bool
    ) -> list[Message]:
        """Returns a summary, followed by notes. `advance` is told how many more rows are done."""
        if not snapshot.has_learned:
            raise nothing_learned()
        own = self._table.header or [
            "text" if column == self._text_column else str(column + 1) for column in range(self._table.width)
        ]
        added = PredictedColumns(snapshot, own, scores=scores)
        heading = Heading("predictions", [*own, *added.names], self._text_column)
        if is_sheet(self._suffix) and (self.rows > SHEET_ROWS or len(heading.columns) > SHEET_COLUMNS):
            raise Invalid(
                "too_large_for_a_sheet",
                "A sheet holds {rows} rows and {columns} columns, and there are more. Choose JSON Lines or CSV.",
                rows=SHEET_ROWS,
                columns=SHEET_COLUMNS,
            )

        def rows() -> Iterator[list[object]]:
            for batch in self._batches():
                texts = [text for _, text in batch if text is not None]
                predictions = iter(snapshot.predict(texts) if texts else ())
                for record, text in batch:
                    answers = added.cells(None if text is None else answer(snapshot, next(predictions)))
                    yield [*(_kept(record.cell(column)) for column in range(len(own))), *answers]
                advance(len(batch))

        writer_for(self._suffix)(out, heading, rows())
        return list(self._notes(snapshot.version))

    def _fault_in(self, record: Record, for_a_sheet: bool) -> Message | None:
        if isinstance(text := record.cell(self._text_column), Nested):
            return not_text(Field("text"), text)
        if for_a_sheet and not all(map(fits_in_a_cell, record.cells)):
            return Message("too_long_for_a_sheet", "A cell is too long for a spreadsheet. Choose JSON Lines or CSV.")
        return None

    def _text_of(self, record: Record) -> str | None:
        """None if POST /predict would refuse it."""
        text = str(record.cell(self._text_column))
        try:
            check_text("text", text, self._rules)
        except Invalid:
            return None
        return text

    def _batches(self) -> Iterator[list[tuple[Record, str | None]]]:
        batch, size = [], 0
        for record in self._table.records():
            batch.append((record, self._text_of(record)))
            size += sum(map(len, record.cells))
            if size >= TURN or len(batch) == _MOST_ROWS:
                yield batch
                batch, size = [], 0
        yield batch

    def _notes(self, version: int) -> Iterator[Message]:
        yield Message(
            "rows_predicted",
            "Version {version} answered {answered} of {rows} rows.",
            version=str(version),
            answered=self.rows - self._unanswered,
            rows=self.rows,
        )
        if self._unanswered:
            yield Message(
                "rows_unanswered",
                "Rows without an answer, since their text is blank or has over {limit} characters: {count} ({places}).",
                limit=self._rules.max_text_length,
                count=self._unanswered,
                places=self._first_unanswered,
            )
        told = on_columns(self._table, {"text": self._text_column}, self._options)
        yield from (note for note in told if note.code not in {"columns_not_read", "unread_dates"})  # All are kept.


def _kept(cell: str) -> object:
    value = as_value(cell)
    return maybe_numeral(value) if isinstance(value, str) else value
