"""A file's rows into the inbox: all of them or none, and none twice."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, select

from app.access.roles import Caller
from app.automation.automator import Screening
from app.database.batches import rows_in
from app.database.connection import Database
from app.database.tables import reports, texts
from app.desk.inbox import Report, ReportReceipt, count_waiting, receive, repeat_outcomes, texts_to_screen
from app.errors import Invalid
from app.files.earlier import read_every_way, stored_earlier
from app.files.garbled import garbled_reports
from app.files.ids import MADE_ID
from app.files.options import ReadOptions
from app.files.positions import in_grown_file, in_same_file
from app.files.reading import read_reports
from app.files.rows import File, ReportRow
from app.files.stored import stored_reports
from app.labels.particulars import PARTICULARS
from app.labels.reports import AUTOMATIC, WAITING
from app.settings import LabelRules
from app.text import digest
from app.wording.audiences import Audience
from app.wording.message import Message, Option

MOST_SCREENED = 10_000  # Rows, since the request waits for all their predictions.

Screen = Callable[[Sequence[str]], Screening]


class FileReceived(BaseModel):
    items: list[ReportReceipt] = Field(description="In the file's order. One that was erased is a duplicate.")
    waiting: int = Field(description="Reports in the inbox.")
    encoding: str | None = Field(description="What the file was read as. Null if it is not a text file.")
    notes: list[str]


def receive_file(
    database: Database,
    caller: Caller,
    data: bytes,
    name: str,
    options: ReadOptions,
    rules: LabelRules,
    audience: Audience,
    screen: Screen | None = None,
) -> FileReceived:
    """With `screen`, the reports may be decided automatically."""
    file = read_every_way(read_reports, data, name, options)
    screening = screen(_to_screen(file, rules)) if screen else None
    with database.writing() as connection:
        file = file.changed(garbled_reports(connection, file, rules.max_text_length))
        if not file.prefix:
            file = file.changed(in_same_file(connection, file.rows, data, options))
        rows, counts = _under_stored_ids(connection, file)
        stored = stored_reports(connection, (row.id for row in rows))
        erased = {id for id, report in stored.items() if report.text is None}
        known = {
            row.place: stored[row.id].text for row in rows if row.id in stored and stored[row.id].has_text(row.text)
        }
        fresh = [row for row in rows if row.id not in erased and (row.place not in known or _may_add_to_report(row))]
        new = [_as_report(row, known.get(row.place) or row.text, automate=bool(screen)) for row in fresh]
        receipts = receive(
            connection, caller, new, rules, screening=screening, places=[row.place for row in fresh], faults=file.faults
        )
        file.faults.refuse()
        _backdate(connection, rows)
        own = {row.place: receipt for row, receipt in zip(fresh, receipts, strict=True)}
        items = [own.get(row.place) or ReportReceipt(id=row.id, status="duplicate") for row in rows]
        repeat_outcomes(connection, caller, items if screen else [])
        return FileReceived(
            items=items,
            waiting=count_waiting(connection),
            encoding=file.encoding,
            notes=[audience.word(note) for note in (*file.notes, *_notes(len(erased), counts))],
        )


def _to_screen(file: File[ReportRow], rules: LabelRules) -> list[str]:
    if len(file.rows) > MOST_SCREENED:
        raise Invalid(
            "too_many_automatic",
            "The file has {count} reports. With automatic decisions, send at most {limit} at once.",
            count=len(file.rows),
            limit=MOST_SCREENED,
        )
    new = [Report(text=row.text, urgent=row.urgent, automate=True) for row in file.rows]
    return [] if file.faults else texts_to_screen(new, rules)


def _may_add_to_report(row: ReportRow) -> bool:
    return any(getattr(row, name) for name in PARTICULARS)


def _as_report(row: ReportRow, text: str, *, automate: bool) -> Report:
    particulars = {name: getattr(row, name) for name in PARTICULARS}
    return Report(text=text, id=row.id, occurred_at=row.occurred_at, automate=automate, **particulars)


def _under_stored_ids(connection: Connection, file: File[ReportRow]) -> tuple[list[ReportRow], Counter[str]]:
    """The rows, each under the id of the report that it is; and the counts for the notes."""
    rows, look_up = file.rows, partial(stored_reports, connection)
    stored = look_up(row.id for row in rows)
    new = {index: row for index, row in enumerate(rows) if row.id not in stored}
    alike = _with_texts(connection, {row.text for row in new.values()})
    alike = {id: text for id, text in alike.items() if id not in stored}

    remade = stored_earlier(file, list(new), look_up)
    is_known = len(remade) > 1 and _is_same_sheet(remade, len(rows))
    ids = {index: id for index, (id, report) in remade.items() if is_known or report.text is None}
    grown, lost = ({}, 0) if file.prefix else in_grown_file(connection, new, alike)
    ids = grown | ids

    # The id of a row with nothing but a text is the same in every file that has those words.
    bare = [
        index
        for index, row in enumerate(rows)
        if index not in new and stored[row.id].text and MADE_ID.fullmatch(row.id)
        if not (row.own_id or row.link or row.occurred_at)
    ]
    stored_texts = set(alike.values())
    added = [row for index, row in new.items() if index not in ids]
    counts = Counter(
        assumed=len(ids), repeats=sum(row.text in stored_texts for row in added), lost=lost if added else 0
    )
    if _is_same_sheet({index for index in range(len(rows)) if index in ids or index not in new}, len(rows)):
        counts["assumed"] += len(bare)
    else:
        sheet = digest(" ".join(row.id for row in rows))[:8]
        ids |= {index: f"{rows[index].id}-{sheet}" for index in bare}
        counts["repeats"] += len(bare)
    return file.with_ids(ids).rows, counts


def _is_same_sheet(known: Collection[int], size: int) -> bool:
    """Whether the rows with these indexes are a sheet that has grown, and not texts that were reported again."""
    return 2 * len(known) > size or any(index in known and index + 1 in known for index in (0, size - 2))


def _with_texts(connection: Connection, wanted: set[str]) -> dict[str, str]:
    """By id, the text of each report that has one of these."""
    query = select(reports.c.public_id, texts.c.text).join(texts)
    return {row.public_id: row.text for row in rows_in(connection, query, texts.c.digest, map(digest, wanted))}


def _backdate(connection: Connection, rows: Sequence[ReportRow]) -> None:
    """A report that no person has decided takes its first row's date, also as its time of receipt."""
    dates = {row.id: row.occurred_at for row in reversed(rows) if row.occurred_at}
    if changes := [{"report": id, "occurred_at": date, "received_at": date} for id, date in dates.items()]:
        connection.execute(
            reports.update().where(reports.c.public_id == bindparam("report"), WAITING | AUTOMATIC), changes
        )


def _notes(erased: int, counts: Counter[str]) -> Iterator[Message]:
    if count := counts["assumed"]:
        yield Message(
            "reports_assumed",
            "Rows taken for reports of an earlier file, and not added again: {count}. "
            "If they were reported anew, set the file apart with {option}.",
            count=count,
            option=Option("source"),
        )
    if count := counts["lost"]:
        yield Message(
            "erased_reports_lost",
            "Erased reports of an earlier version of this file whose rows were not found: {count}. "
            "If the file still has them, they are back: erase them again. "
            "If they are other reports, set the file apart with {option}.",
            count=count,
            option=Option("source"),
        )
    if erased:
        yield Message("reports_erased", "Rows skipped because their report was erased: {count}.", count=erased)
    if repeats := counts["repeats"]:
        yield Message(
            "reports_repeated",
            "New reports whose text has come in before under another id: {count}. "
            "If these are the same reports, they are there twice: check {id} and {time}.",
            count=repeats,
            id=Option("id_column"),
            time=Option("time_column"),
        )
