"""The table of reported texts. Cases and reports with the same text share one row."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, exists, select

from app.database.batches import batches, insert_new
from app.database.tables import cases, reports, texts
from app.text import digest


def store_texts(connection: Connection, new: Iterable[str]) -> dict[str, int]:
    """Each text's id."""
    by_digest = {digest(text): text for text in new}
    insert_new(connection, texts, [{"digest": key, "text": text} for key, text in by_digest.items()])
    return {
        by_digest[row.digest]: row.id
        for batch in batches(list(by_digest))
        for row in connection.execute(select(texts.c.id, texts.c.digest).where(texts.c.digest.in_(batch)))
    }


def delete_unused_texts(connection: Connection, text_ids: Sequence[int]) -> None:
    """Delete those that no case and no report refers to, and with them their cached vectors."""
    used = exists().where(cases.c.text_id == texts.c.id) | exists().where(reports.c.text_id == texts.c.id)
    for batch in batches(text_ids):
        connection.execute(texts.delete().where(texts.c.id.in_(batch), ~used))
