"""The table of reported texts. Cases and reports with the same text share one row."""

from collections.abc import Iterable, Sequence
from typing import Literal

from sqlalchemy import Connection, exists, select

from app.database.batches import batches, insert_new, rows_in
from app.database.tables import cases, reports, texts
from app.text import digest

_DIGESTS = select(texts.c.id, texts.c.digest)
_TEXTS_OF = {table: select(table.c.public_id, texts.c.text).outerjoin_from(table, texts) for table in (cases, reports)}


def store_texts(connection: Connection, new: Iterable[str]) -> dict[str, int]:
    """Each text's id."""
    by_digest = {digest(text): text for text in new}
    insert_new(connection, texts, [{"digest": key, "text": text} for key, text in by_digest.items()])
    stored = rows_in(connection, _DIGESTS, texts.c.digest, by_digest)
    return {by_digest[row.digest]: row.id for row in stored}


def texts_by_id(
    connection: Connection, ids: Iterable[str], *, prefer: Literal["case", "report"]
) -> dict[str, str | None]:
    """The text that each known id stands for, or None if it was erased.

    Reports and cases share their ids, since a decided report is the case of the same id. Where a case with another
    text took a waiting report's id, the two differ, and `prefer` says which counts.
    """
    wanted, found = list(ids), dict[str, str | None]()
    for table in (reports, cases) if prefer == "case" else (cases, reports):
        found |= {row.public_id: row.text for row in rows_in(connection, _TEXTS_OF[table], table.c.public_id, wanted)}
    return found


def delete_unused_texts(connection: Connection, text_ids: Sequence[int]) -> None:
    """Delete those that no case and no report refers to, and with them their cached vectors."""
    used = exists().where(cases.c.text_id == texts.c.id) | exists().where(reports.c.text_id == texts.c.id)
    for batch in batches(text_ids):
        connection.execute(texts.delete().where(texts.c.id.in_(batch), ~used))
