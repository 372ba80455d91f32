"""A file's rows into the inbox: all of them or none, and none twice."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import reports, texts
from app.desk.inbox import Report, ReportReceipt, count_waiting, receive
from app.files.faults import FileFaults
from app.files.garbled import garbled_reports
from app.files.options import ReadOptions
from app.files.reading import read_reports
from app.files.rows import ReportRow
from app.files.stored import stored_reports
from app.files.table import HEAD
from app.settings import LabelRules
from app.text import digest
from app.wording.audiences import Audience
from app.wording.message import Message, Option

# Release 1.0 named a report without an id after its file's hash and its position.
_POSITIONAL_ID = re.compile(r"[0-9a-f]{12}-[0-9]+")


class FileReceived(BaseModel):
    items: list[ReportReceipt] = Field(description="In the file's order. One that was erased is a duplicate.")
    waiting: int = Field(description="Reports in the inbox.")
    encoding: str | None = Field(description="What the file was read as. Null if it is not a text file.")
    notes: list[str]


def receive_file(
    database: Database, data: bytes, name: str, options: ReadOptions, rules: LabelRules, audience: Audience
) -> FileReceived:
    faults = FileFaults()
    file = read_reports(data, name, options, faults)
    with database.writing() as connection:
        garbled = garbled_reports(connection, file)
        rows = [garbled.get(index, row) for index, row in enumerate(file.rows)]
        positional = {} if file.prefix else _by_position(connection, rows, data, options)
        rows = [positional.get(index, row) for index, row in enumerate(rows)]
        rows, repeats = _by_text(connection, rows, match=not file.prefix)
        stored = stored_reports(connection, (row.id for row in rows))
        erased = {id for id, report in stored.items() if report.text is None}
        fresh = [
            row for row in rows if row.id not in erased and not (row.id in stored and stored[row.id].has_text(row.text))
        ]
        new = [Report(text=row.text, id=row.id, link=row.link) for row in fresh]
        receipts = receive(connection, new, rules, places=[row.place for row in fresh], faults=faults)
        faults.refuse()
        _backdate(connection, [row for row, each in zip(fresh, receipts, strict=True) if each.status == "queued"])
        own = {row.place: receipt for row, receipt in zip(fresh, receipts, strict=True)}
        return FileReceived(
            items=[own.get(row.place) or ReportReceipt(id=row.id, status="duplicate") for row in rows],
            waiting=count_waiting(connection),
            encoding=file.encoding,
            notes=[audience.word(note) for note in (*file.notes, *_notes(len(erased), repeats))],
        )


def _by_position(
    connection: Connection, rows: Sequence[ReportRow], data: bytes, options: ReadOptions
) -> dict[int, ReportRow]:
    """By their index, the rows that release 1.0 took from this very file, each as it is stored."""
    file_hash = hashlib.sha256(data)
    file_hash.update((options.text_column or "").encode())
    name = file_hash.hexdigest()[:12]
    # It may have taken a header or a title for a report, so its positions are counted back from the last.
    stored = stored_reports(connection, (f"{name}-{at}" for at in range(1, len(rows) + HEAD + 1)))
    above = max(0, max((int(id.partition("-")[2]) for id in stored), default=0) - len(rows))
    ids = {index: f"{name}-{above + index + 1}" for index, row in enumerate(rows) if not row.own_id}
    found = {index: (id, stored[id].text) for index, id in ids.items() if id in stored}
    if options.sheet and any(text not in (None, rows[index].text) for index, (_, text) in found.items()):
        return {}  # It read another sheet.
    return {index: replace(rows[index], id=id, text=text or rows[index].text) for index, (id, text) in found.items()}


def _by_text(connection: Connection, rows: Sequence[ReportRow], *, match: bool) -> tuple[list[ReportRow], int]:
    """The rows, under the ids that release 1.0 gave them before their sheet grew; and how many others repeat a text."""
    own_ids, taken = {row.id for row in rows}, stored_reports(connection, (row.id for row in rows))
    earlier: dict[tuple[str, str | None], deque[str]] = defaultdict(deque)
    stored_texts = set()
    query = select(reports.c.public_id, reports.c.link, texts.c.text).join(texts).order_by(reports.c.id)
    for batch in batches(list({digest(row.text) for row in rows if row.id not in taken})):
        for report in connection.execute(query.where(texts.c.digest.in_(batch))):
            if report.public_id not in own_ids:
                stored_texts.add(report.text)
                if match and _POSITIONAL_ID.fullmatch(report.public_id):
                    earlier[report.text, report.link].append(report.public_id)
    matched, repeats = [], 0
    for row in rows:
        if row.id not in taken and not row.own_id and (ids := earlier.get((row.text, row.link))):
            matched.append(replace(row, id=ids.popleft()))
        else:
            matched.append(row)
            repeats += row.id not in taken and row.text in stored_texts
    return matched, repeats


def _backdate(connection: Connection, rows: Sequence[ReportRow]) -> None:
    """The time of receipt is what a report's case gets as its date."""
    if dates := [{"report": row.id, "received_at": row.occurred_at} for row in rows if row.occurred_at]:
        connection.execute(reports.update().where(reports.c.public_id == bindparam("report")), dates)


def _notes(erased: int, repeats: int) -> Iterator[Message]:
    if erased:
        yield Message("reports_erased", "Rows skipped because their report was erased: {count}.", count=erased)
    if repeats:
        yield Message(
            "reports_repeated",
            "New reports whose text has come in before under another id: {count}. "
            "If these are the same reports, they are there twice: check {id} and {time}.",
            count=repeats,
            id=Option("id_column"),
            time=Option("time_column"),
        )
