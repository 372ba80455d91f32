"""The one row of state becomes several tables, and the versions are sorted into lineages.

No checkpoint is copied: each becomes a base of one chunk.
"""

import json
import struct
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Row = sa.Row[Any]


def upgrade() -> None:
    [state], requests = _rows("state"), _rows("rebuilds")
    versions = [row for row in _rows("versions") if row.version <= state.latest_version]  # Not an unfinished rebuild's.
    answers, first_answers = _rows("predictions"), _rows("prequential")
    for name in "state", "predictions", "prequential", "versions":
        op.drop_table(name)
    op.rename_table("checkpoints", "chunks")
    _create_tables()
    _split_state(state, versions)
    _date_requests(state)
    if state.learner_settings:
        # The lineages have answered every request before the first that is open.
        answered = min(
            (row.id - 1 for row in requests if not row.finished_at), default=max([0, *(r.id for r in requests)])
        )
        _sort_into_lineages(state, versions, requests, answered, first_answers)
    kept = {row.version for row in versions}
    _insert("answers", [dict(row._mapping) for row in answers if row.version in kept])
    op.execute("DELETE FROM chunks WHERE id NOT IN (SELECT chunk_id FROM links)")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE chunks RENAME CONSTRAINT pk_checkpoints TO pk_chunks")
        for table, key in ("lineages", "id"), ("versions", "version"):
            op.execute(f"SELECT setval(pg_get_serial_sequence('{table}', '{key}'), max({key})) FROM {table}")


def _split_state(state: Row, versions: Sequence[Row]) -> None:
    _insert("log_head", [{"id": 1, "last_event": state.last_event}])
    _insert("serving", [{"id": 1, "pinned_version": state.pinned_version, "resuming": False}])
    _insert("learning", [{"id": 1, "paused": state.paused, "notice": state.trainer_notice}])
    ends = versions[-1].progress["period_ends"] if versions else []
    recent = sum(row.version not in ends for row in versions)
    stored = {
        "label_rules": state.label_rules,
        "retention": state.retention_month and {"days": state.retention_days, "ran_in": state.retention_month},
        # Nothing that was kept goes before a server with the operator's settings has run.
        "trainer_rules": versions and {"keep_versions": max(10, recent), "keep_period_ends": "all"},
    }
    _insert("stored_settings", [{"name": name, "value": value} for name, value in stored.items() if value])


def _date_requests(state: Row) -> None:
    op.add_column("rebuilds", sa.Column("last_event", sa.Integer(), server_default="0", nullable=False))
    op.execute(f"UPDATE rebuilds SET last_event = {state.last_event} WHERE finished_at IS NULL")
    for name in "first_event", "rebuild":
        op.add_column("erasures", sa.Column(name, sa.Integer()))
    op.execute("UPDATE erasures SET first_event = case_id, rebuild = (SELECT max(id) FROM rebuilds)")


def _sort_into_lineages(
    state: Row, versions: Sequence[Row], requests: Sequence[Row], answered: int, first_answers: Sequence[Row]
) -> None:
    """The versions since the last rebuild began are the active lineage. Each older one is a lineage of its own."""
    latest = versions[-1].progress if versions else {"periods": [], "period_ends": []}
    first = min(state.rebuilt_version, state.latest_version)
    active = [row for row in versions if row.version >= first or row.version in latest["period_ends"]]
    dated_since = max((row.requested_at for row in requests if row.by_date and row.finished_at), default=None)
    for id, row in enumerate((row for row in versions if row not in active), 2):
        settings = _settings_in(row.checkpoint_id) or state.learner_settings | {"preset": row.progress["preset"]}
        dated = state.dated_through if dated_since and row.created_at > dated_since else 0
        columns = {"id": id, "status": "retired", "stored_settings": settings, "dated_through": dated}
        _add_lineage(
            columns | {"rebuild": answered, "head_version": row.version}, [row], row.last_event, row.version + 1
        )

    began = [row for row in active if row.version <= state.rebuilt_version or row.progress["waiting"]]
    horizon = began[0].last_event if began else state.dated_through
    columns = {"id": 1, "status": "active", "stored_settings": state.learner_settings, "rebuild": answered}
    columns |= {"dated_through": state.dated_through, "error": state.trainer_error}
    columns |= {"head_version": state.latest_version, "caught_up_version": state.rebuilt_version}
    offset = _add_lineage(columns, active, horizon, state.rebuilt_version) - horizon
    ends = enumerate(zip(latest["periods"], latest["period_ends"], strict=False))
    _insert("period_ends", [{"lineage_id": 1, "place": at, "period": name, "version": end} for at, (name, end) in ends])
    _insert(
        "prequential", [{**row._mapping, "lineage_id": 1, "place": offset + row.case_id - 1} for row in first_answers]
    )


def _add_lineage(columns: dict[str, Any], versions: Sequence[Row], horizon: int, finished_with: int) -> int:
    """Returns the length of its plan. Versions below `finished_with` may be from the middle of a rebuild."""
    waiting = next((row.progress["waiting"] for row in versions if row.progress["waiting"]), [])
    left_over = set(waiting)
    plan = [number for number in _labels_at(horizon, columns["dated_through"]) if number not in left_over] + waiting
    _insert("lineages", [columns | {"horizon": horizon, "plan_length": len(plan)}])
    _insert("plans", [{"lineage_id": columns["id"], "events": struct.pack(f"<{len(plan)}i", *plan)}])
    for row in versions:
        progress = row.progress
        place = len(plan) - len(progress["waiting"]) + row.last_event - horizon
        if row.version < finished_with and row.last_event == horizon:
            # A rebuild stamped all its versions with the log's head. Only their updates tell how far they had come.
            place = min(place, progress["updates"] * columns["stored_settings"]["update_every"])
        described = {name: progress[name] for name in ("updates", "labels_per_second", "periods", "buffer")}
        stamps = {"version": row.version, "created_at": row.created_at, "last_event": row.last_event}
        _insert("versions", [{**stamps, **described, "lineage_id": columns["id"], "place": place}])
        _insert("links", [{"version": row.version, "place": 0, "chunk_id": row.checkpoint_id, "is_base": True}])
    return len(plan)


def _labels_at(horizon: int, dated_through: int) -> Sequence[int]:
    """In the order of a rebuild. A case whose erasure is pending keeps its place, under its first event."""
    query = """
        SELECT number FROM (
            SELECT number, CASE WHEN number <= :dated THEN occurred_at END AS date
            FROM events JOIN cases ON cases.id = events.case_id
            WHERE events.class_id IS NOT NULL AND number <= :horizon AND (replaced_by IS NULL OR replaced_by > :horizon)
            UNION ALL SELECT case_id, NULL FROM erasures WHERE case_id <= :horizon
        ) AS labels ORDER BY date NULLS LAST, number
    """
    return op.get_bind().scalars(sa.text(query), {"horizon": horizon, "dated": dated_through}).all()


def _settings_in(chunk_id: int) -> dict[str, Any] | None:
    """From the JSON document in a safetensors file, without reading the weights. None if the file is damaged."""

    def read(start: int, end: int) -> bytes:
        query = sa.text(f"SELECT substr(data, {start + 1}, {end - start}) FROM chunks WHERE id = {chunk_id}")
        return bytes(op.get_bind().execute(query).scalar_one())

    try:
        header_end = 8 + min(int.from_bytes(read(0, 8), "little"), 2**20)
        start, end = json.loads(read(8, header_end))["json"]["data_offsets"]
        return dict(json.loads(read(header_end + start, header_end + end))["settings"])
    except (ValueError, KeyError, TypeError):
        return None


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _rows(name: str) -> Sequence[Row]:
    table = _table(name)
    return op.get_bind().execute(table.select().order_by(*table.primary_key)).all()


def _insert(name: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        op.get_bind().execute(_table(name).insert(), rows)


def _create_tables() -> None:
    def column(name: str, kind: Any = sa.Integer, *, null: bool = False, default: str | None = None) -> sa.Column[Any]:
        return sa.Column(name, kind, nullable=null, server_default=default, autoincrement=False)

    def counter(name: str) -> sa.Column[int]:
        return sa.Column(name, sa.Integer, nullable=False)

    def create(name: str, key: list[str], *columns: sa.Column[Any], refers: Sequence[str] = (), **options: Any) -> None:
        """`refers` pairs columns with their targets. A row goes with its version, and a plan with its lineage."""
        references = [
            sa.ForeignKeyConstraint(
                [own],
                [other],
                name=f"fk_{name}_{own}",
                ondelete="CASCADE" if other == "versions.version" or name == "plans" else None,
            )
            for own, other in map(str.split, refers)
        ]
        op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"), *references, **options)

    of_lineage, of_version = "lineage_id lineages.id", "version versions.version"
    create("log_head", ["id"], column("id"), column("last_event"))
    create("serving", ["id"], column("id"), column("pinned_version", null=True), column("resuming", sa.Boolean))
    create("learning", ["id"], column("id"), column("paused", sa.Boolean), column("notice", sa.Text, null=True))
    create("stored_settings", ["name"], column("name", sa.Text), column("value", sa.JSON))
    create(
        "leases",
        ["name"],
        *(column(name, sa.Text) for name in ("name", "holder")),
        *(column(name, sa.Double) for name in ("until", "seconds")),
    )
    create(
        "lineages",
        ["id"],
        counter("id"),
        column("status", sa.Text),
        column("stored_settings", sa.JSON),
        *(column(name, default="0") for name in ("rebuild", "dated_through", "horizon", "head_version")),
        *(column(name, null=True) for name in ("replaces_version", "plan_length", "held_from", "caught_up_version")),
        *(column(name, sa.Text, null=True) for name in ("embedding", "error")),
        sqlite_autoincrement=True,
    )
    create("plans", ["lineage_id"], column("lineage_id"), column("events", sa.LargeBinary), refers=[of_lineage])
    create(
        "versions",
        ["version"],
        counter("version"),
        *map(column, ("lineage_id", "place", "last_event", "updates")),
        column("created_at", sa.DateTime),
        column("labels_per_second", sa.Double, null=True),
        *(column(name, sa.JSON) for name in ("periods", "buffer")),
        refers=[of_lineage],
        sqlite_autoincrement=True,
    )
    create(
        "links",
        ["version", "place"],
        *map(column, ("version", "place", "chunk_id")),
        column("is_base", sa.Boolean),
        refers=[of_version, "chunk_id chunks.id"],
    )
    create(
        "period_ends",
        ["lineage_id", "place"],
        *map(column, ("lineage_id", "place", "version")),
        column("period", sa.Text),
        column("keeps_weights", sa.Boolean, default="1"),
        refers=[of_lineage, of_version],
    )
    create("answers", ["id"], counter("id"), column("version"), column("pairs", sa.LargeBinary), refers=[of_version])
    create(
        "prequential",
        ["lineage_id", "case_id"],
        *map(column, ("lineage_id", "case_id", "class_id", "place")),
        column("confidence", sa.Double, null=True),
        refers=[of_lineage, "case_id cases.id", "class_id classes.id"],
    )
    create(
        "comparisons",
        ["lineage_id"],
        *map(column, ("lineage_id", "version", "active_version")),
        column("figures", sa.JSON),
        refers=[of_lineage],
    )
    for table, name in ("links", "chunk_id"), ("answers", "version"):
        op.create_index(f"ix_{table}_{name}", table, [name])
