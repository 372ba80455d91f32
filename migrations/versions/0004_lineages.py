"""The one row of state becomes several tables, and the versions are sorted into lineages.

The versions since the last rebuild began become the active lineage, and each older one a retired lineage of its own.
Release 1.0 kept no plans, so they are worked out from the log. Each checkpoint stays where it is, as a single chunk.
"""

import json
import struct
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Row = sa.Row[Any]

ACTIVE = 1  # That lineage's id.


def upgrade() -> None:
    if _on_postgresql():  # A replica that still runs must not add to the log between the reading and the dropping.
        op.execute(
            "LOCK TABLE state, versions, checkpoints, predictions, prequential, rebuilds, erasures, cases, classes"
        )
    [state], requests = _rows("state"), _rows("rebuilds")
    versions = [row for row in _rows("versions") if row.version <= state.latest_version]  # Not an unfinished rebuild's.
    for name in "predictions", "prequential":  # Copied, since renaming would leave their keys' names taken.
        op.execute(f"CREATE TABLE old_{name} AS SELECT * FROM {name}")
    for name in "state", "predictions", "prequential", "versions":
        op.drop_table(name)
    _change_tables()

    _split_state(state, versions)
    op.execute(f"UPDATE rebuilds SET last_event = {state.last_event}")
    with op.batch_alter_table("rebuilds") as table:  # No default, so a server of 1.0 that still runs can add no row.
        table.alter_column("last_event", nullable=False)
    op.execute("UPDATE erasures SET first_event = case_id, rebuild = (SELECT max(id) FROM rebuilds)")
    if state.learner_settings:  # Otherwise no server has run yet.
        _sort_into_lineages(state, versions, requests)
    op.execute(
        "INSERT INTO answers (version, pairs) SELECT version, pairs FROM old_predictions JOIN versions USING (version)"
    )
    op.execute("DELETE FROM chunks WHERE id NOT IN (SELECT chunk_id FROM links)")
    for name in "old_predictions", "old_prequential":
        op.drop_table(name)
    _count_on("lineages", "id", _scalar("SELECT max(id) FROM lineages"))
    _count_on("versions", "version", state.last_version)


def _split_state(state: Row, versions: Sequence[Row]) -> None:
    _insert("log_head", [{"id": 1, "last_event": state.last_event}])
    _insert("serving", [{"id": 1, "pinned_version": state.pinned_version, "resuming": False}])
    _insert("learning", [{"id": 1, "paused": state.paused, "notice": state.trainer_notice}])
    recent = sum(row.version not in _period_ends(versions).values() for row in versions)
    stored = {
        "label_rules": state.label_rules,
        "retention": state.retention_month and {"days": state.retention_days, "ran_in": state.retention_month},
        # Nothing that was kept goes before a server with the operator's settings has run.
        "trainer_rules": state.last_event and {"keep_versions": max(10, recent), "keep_period_ends": "all"},
    }
    _insert("stored_settings", [{"name": name, "value": value} for name, value in stored.items() if value])


def _period_ends(versions: Sequence[Row]) -> dict[str, int]:
    """The latest version's, in order."""
    latest = versions[-1].progress if versions else {"periods": [], "period_ends": []}
    return dict(zip(latest["periods"], latest["period_ends"], strict=False))


def _sort_into_lineages(state: Row, versions: Sequence[Row], requests: Sequence[Row]) -> None:
    still_open = [row.id for row in requests if not row.finished_at]
    answered = still_open[0] - 1 if still_open else max((row.id for row in requests), default=0)
    # Of a rebuild's own versions, all but the last end a period. Damage can set the latest back behind that last one.
    first, ends = min(state.rebuilt_version, state.latest_version), _period_ends(versions)
    active = {row.version for row in versions if row.version >= first or row.version in ends.values()}
    _add_active_lineage(state, [row for row in versions if row.version in active], answered)

    sortings = _sortings_by_date(state, requests)
    for id, row in enumerate((row for row in versions if row.version not in active), ACTIVE + 1):
        earlier = (head for asked_at, head in sortings if asked_at < row.created_at and head <= row.last_event)
        settings = _settings_in(row.checkpoint_id) or state.learner_settings | {"preset": row.progress["preset"]}
        lineage = {
            "id": id,
            "status": "retired",
            "stored_settings": settings,
            "rebuild": answered,
            "dated_through": max(earlier, default=0),
            "horizon": row.last_event,
            "head_version": row.version,
        }
        _add_lineage(lineage, [row], unfinished_below=row.version + 1)


def _add_active_lineage(state: Row, versions: Sequence[Row], answered: int) -> None:
    # A rebuild stamped its versions with the log's head. If none is left, only the labels sorted by date need a plan.
    stamps = (row.last_event for row in versions if row.version <= state.rebuilt_version or row.progress["waiting"])
    horizon = next(stamps, state.dated_through)
    lineage = {
        "id": ACTIVE,
        "status": "active",
        "stored_settings": state.learner_settings,
        "rebuild": answered,
        "dated_through": state.dated_through,
        "horizon": horizon,
        "head_version": state.latest_version,
        "caught_up_version": state.rebuilt_version,
        # A finished rebuild left only its own vectors, and an unfinished one may have added others.
        "embedding": _scalar("SELECT embedding FROM vectors GROUP BY embedding ORDER BY count(*) DESC"),
        "error": state.trainer_error,
    }
    planned = _add_lineage(lineage, versions, unfinished_below=state.rebuilt_version)
    ends = enumerate(_period_ends(versions).items())
    _insert(
        "period_ends", [{"lineage_id": ACTIVE, "place": at, "period": name, "version": end} for at, (name, end) in ends]
    )
    # A case's id is the number of its first event, and those after the horizon have their places behind the plan.
    op.execute(
        "INSERT INTO prequential (lineage_id, case_id, class_id, place) "
        f"SELECT {ACTIVE}, case_id, class_id, {planned} + case_id - {horizon} - 1 FROM old_prequential"
    )


def _add_lineage(lineage: dict[str, Any], versions: Sequence[Row], unfinished_below: int) -> int:
    """Returns the length of its plan. Versions below `unfinished_below` may be from the middle of a rebuild."""
    horizon, update_every = lineage["horizon"], lineage["stored_settings"]["update_every"]
    waiting: list[int] = next((row.progress["waiting"] for row in versions if row.progress["waiting"]), [])
    left_over = set(waiting)
    plan = [number for number in _labels_at(horizon, lineage["dated_through"]) if number not in left_over] + waiting

    def described(row: Row) -> dict[str, Any]:
        place = len(plan) - len(row.progress["waiting"]) + row.last_event - horizon
        if row.version < unfinished_below and row.last_event == horizon:
            place = min(place, row.progress["updates"] * update_every)  # The stamp does not tell how far it had come.
        return (
            {"lineage_id": lineage["id"], "place": place}
            | {name: getattr(row, name) for name in ("version", "created_at", "last_event")}
            | {name: row.progress[name] for name in ("updates", "labels_per_second", "periods", "buffer")}
        )

    _insert("lineages", [lineage | {"plan_length": len(plan)}])
    _insert("plans", [{"lineage_id": lineage["id"], "events": struct.pack(f"<{len(plan)}i", *plan)}])
    _insert("versions", [described(row) for row in versions])
    _insert(
        "links",
        [{"version": row.version, "place": 0, "chunk_id": row.checkpoint_id, "is_base": True} for row in versions],
    )
    return len(plan)


def _labels_at(horizon: int, dated_through: int) -> Sequence[int]:
    """The events of the labels that were in force then, in the order of a rebuild.

    A case whose erasure is pending has lost its events and its date. It holds the earliest place that it can have had,
    so that a version from the middle of a rebuild is never credited with a label that it has not learned.
    """
    query = f"""
        SELECT number FROM (
            SELECT number, CASE WHEN number <= {dated_through} THEN occurred_at END AS date FROM events
            JOIN cases ON cases.id = events.case_id
            WHERE events.class_id IS NOT NULL
              AND number <= {horizon} AND (replaced_by IS NULL OR replaced_by > {horizon})
            UNION ALL
            SELECT case_id, NULL FROM erasures WHERE case_id <= {horizon}
        ) AS labels ORDER BY number > {dated_through}, date NULLS FIRST, number
    """
    return op.get_bind().scalars(sa.text(query)).all()


def _sortings_by_date(state: Row, requests: Sequence[Row]) -> list[tuple[datetime, int]]:
    """When each rebuild by date was asked for, and the last event that it sorted. Only the last one stored that."""
    times = [row.requested_at for row in requests if row.by_date and row.finished_at and not row.error]
    events = _table("events")
    before_next = sa.select(sa.func.coalesce(sa.func.min(events.c.number) - 1, state.dated_through))
    heads = [op.get_bind().execute(before_next.where(events.c.created_at > time)).scalar_one() for time in times[:-1]]
    return list(zip(times, [*heads, state.dated_through], strict=False))


def _settings_in(chunk_id: int) -> dict[str, Any] | None:
    """From the JSON document in a safetensors file, without reading the weights. None if the file is damaged."""

    def read(start: int, end: int) -> bytes:
        return bytes(_scalar(f"SELECT substr(data, {start + 1}, {end - start}) FROM chunks WHERE id = {chunk_id}"))

    try:
        header_end = 8 + min(int.from_bytes(read(0, 8), "little"), 2**20)
        start, end = json.loads(read(8, header_end))["json"]["data_offsets"]
        return dict(json.loads(read(header_end + start, header_end + end))["settings"], device="cpu")
    except (ValueError, KeyError, TypeError):
        return None


def _count_on(table: str, key: str, last: int | None) -> None:
    """Have new rows numbered after `last`."""
    if last and _on_postgresql():
        op.execute(f"SELECT setval(pg_get_serial_sequence('{table}', '{key}'), {last})")
    elif last:
        op.execute(f"DELETE FROM sqlite_sequence WHERE name = '{table}'")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('{table}', {last})")


def _on_postgresql() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _scalar(query: str) -> Any:
    return op.get_bind().scalar(sa.text(query))


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _rows(name: str) -> Sequence[Row]:
    table = _table(name)
    return op.get_bind().execute(table.select().order_by(*table.primary_key)).all()


def _insert(name: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        op.get_bind().execute(_table(name).insert(), rows)


def _change_tables() -> None:
    op.rename_table("checkpoints", "chunks")
    if _on_postgresql():
        op.execute("ALTER TABLE chunks RENAME CONSTRAINT pk_checkpoints TO pk_chunks")
    op.add_column("rebuilds", _nullable("last_event"))
    op.add_column("erasures", _nullable("first_event"))
    op.add_column("erasures", _nullable("rebuild"))

    _create("log_head", [_column("id")], _column("last_event"))
    _create("serving", [_column("id")], _nullable("pinned_version"), _column("resuming", sa.Boolean))
    _create("learning", [_column("id")], _column("paused", sa.Boolean), _nullable("notice", sa.Text))
    _create("stored_settings", [_column("name", sa.Text)], _column("value", sa.JSON))
    _create(
        "leases",
        [_column("name", sa.Text)],
        _column("holder", sa.Text),
        _column("until", sa.Double),
        _column("seconds", sa.Double),
    )
    _create(
        "lineages",
        [sa.Column("id", sa.Integer)],
        _column("status", sa.Text),
        _column("stored_settings", sa.JSON),
        _column("rebuild", default="0"),
        _column("dated_through", default="0"),
        _column("horizon", default="0"),
        _column("head_version", default="0"),
        _nullable("replaces_version"),
        _nullable("plan_length"),
        _nullable("held_from"),
        _nullable("skips_from"),
        _nullable("caught_up_version"),
        _nullable("embedding", sa.Text),
        _nullable("error", sa.Text),
        sqlite_autoincrement=True,
    )
    _create("plans", [_reference("lineage_id", "lineages.id", "CASCADE")], _column("events", sa.LargeBinary))
    _create(
        "versions",
        [sa.Column("version", sa.Integer)],
        _reference("lineage_id", "lineages.id"),
        _column("place"),
        _column("last_event"),
        _column("updates"),
        _column("created_at", sa.DateTime),
        _nullable("labels_per_second", sa.Double),
        _column("periods", sa.JSON),
        _column("buffer", sa.JSON),
        sqlite_autoincrement=True,
    )
    _create(
        "links",
        [_reference("version", "versions.version", "CASCADE"), _column("place")],
        _reference("chunk_id", "chunks.id"),
        _column("is_base", sa.Boolean),
    )
    _create(
        "period_ends",
        [_reference("lineage_id", "lineages.id"), _column("place")],
        _reference("version", "versions.version", "CASCADE"),
        _column("period", sa.Text),
        _column("keeps_weights", sa.Boolean, default="1"),
    )
    _create(
        "answers",
        [sa.Column("id", sa.Integer)],
        _reference("version", "versions.version", "CASCADE"),
        _column("pairs", sa.LargeBinary),
    )
    _create(
        "prequential",
        [_reference("lineage_id", "lineages.id"), _reference("case_id", "cases.id")],
        _reference("class_id", "classes.id"),
        _column("place"),
        _nullable("confidence", sa.Double),
    )
    _create(
        "comparisons",
        [_reference("lineage_id", "lineages.id")],
        _column("version"),
        _column("active_version"),
        _column("figures", sa.JSON),
    )
    op.create_index("ix_links_chunk_id", "links", ["chunk_id"])
    op.create_index("ix_answers_version", "answers", ["version"])


def _create(table: str, key: list[sa.Column[Any]], *others: sa.Column[Any], **options: Any) -> None:
    for column in *key, *others:
        for reference in column.foreign_keys:
            reference.name = f"fk_{table}_{column.name}"
    primary = sa.PrimaryKeyConstraint(*(column.name for column in key), name=f"pk_{table}")
    op.create_table(table, *key, *others, primary, **options)


def _column(name: str, kind: Any = sa.Integer, *, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default, autoincrement=False)


def _nullable(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind)


def _reference(name: str, target: str, on_delete: str | None = None) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(target, ondelete=on_delete), nullable=False)
