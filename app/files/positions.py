"""Recognising the reports that release 1.0 named after their file's hash and their position in it."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from app.database.tables import reports, texts
from app.files.options import ReadOptions
from app.files.rows import ReportRow
from app.files.stored import stored_reports
from app.files.table import HEAD

_POSITIONAL_ID = re.compile(r"([0-9a-f]{12})-([0-9]{1,9})")


def in_same_file(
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
        return {}  # Release 1.0 read another sheet of this workbook.
    return {index: replace(rows[index], id=id, text=text or rows[index].text) for index, (id, text) in found.items()}


def in_grown_file(
    connection: Connection, new: dict[int, ReportRow], alike: Iterable[str]
) -> tuple[dict[int, str], int]:
    """By their index, the ids that rows had before their sheet grew; and how many of its erased reports were not found.

    `alike` are the ids of reports with the text of a new row. Their file counts if this one holds most of it. An erased
    report is taken to be the row that stands as far from a recognised neighbour as the report did.
    """
    by_content: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for index, row in new.items():
        if not row.own_id:
            by_content[row.text, row.link].append(index)
    ids: dict[int, str] = {}
    erased: list[tuple[int, str]] = []
    for name in sorted({match[1] for id in alike if (match := _POSITIONAL_ID.fullmatch(id))}):
        contents = _contents(connection, name)
        kept = {at: content for at, content in contents.items() if content}
        free = {content: deque(by_content.get(content, ())) for content in set(kept.values())}
        indexes = {at: free[content].popleft() for at, content in kept.items() if free[content]}
        if 2 * len(indexes) <= len(kept):
            continue
        ids = {index: f"{name}-{at}" for at, index in indexes.items()} | ids
        shift = next(index - at for at, index in indexes.items())
        for at in contents:
            shift = indexes.get(at, at + shift) - at
            if at not in kept:
                erased.append((at + shift, f"{name}-{at}"))
    placed = {index: id for index, id in erased if index in new and index not in ids and not new[index].own_id}
    return ids | placed, sum(index not in placed for index, _ in erased)


def _contents(connection: Connection, name: str) -> dict[int, tuple[str, str | None] | None]:
    """The text and link of a file's reports, in the order of their positions. None for an erased one."""
    query = select(reports.c.public_id, reports.c.link, texts.c.text).outerjoin_from(reports, texts)
    found = {
        int(match[2]): None if row.text is None else (row.text, row.link)
        for row in connection.execute(query.where(reports.c.public_id.startswith(f"{name}-")))
        if (match := _POSITIONAL_ID.fullmatch(row.public_id))
    }
    return {at: found[at] for at in sorted(found)}
