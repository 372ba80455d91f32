"""Tallies, indexes and marks with which no page has to read all cases."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _add_tallies()
    _replace_indexes()
    mark_past_scores(op.get_bind())


def _add_tallies() -> None:
    op.create_table(
        "tallies",
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name="fk_tallies_class_id"),
        sa.PrimaryKeyConstraint("split", "class_id", "period", name="pk_tallies"),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO tallies (split, class_id, period, cases) SELECT split, class_id, period, count(*) FROM cases "
        "WHERE status = 'labelled' GROUP BY split, class_id, period"
    )


def _replace_indexes() -> None:
    for name in "ix_cases_class_id", "ix_cases_status_split", "ix_reports_decided_id":
        op.drop_index(name)
    for columns in ["status"], ["status", "split"], ["class_id"], ["period"], ["period", "class_id"]:
        _index("cases", *columns, "last_event")
    _index("cases", "period", "occurred_at")
    _index("events", "officer")
    _index("events", "class_id", where=~sa.column("withdrawn", sa.Boolean))
    _index("reports", "decided", "id", where=~sa.column("decided", sa.Boolean) & sa.column("text_id").is_not(None))


def _index(table: str, *columns: str, where: sa.ColumnElement[bool] | None = None) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, columns, sqlite_where=where, postgresql_where=where)


def mark_past_scores(connection: sa.Connection) -> None:
    """Release 1.0 did not store `through`. Its figures count no case that came after retention's last run."""
    past_scores = sa.table("past_scores", sa.column("id"), sa.column("figures", sa.JSON))
    last_written = sa.text(
        "SELECT max(number) FROM events WHERE kind = 'withdrawal' AND created_at <= "
        "(SELECT max(at) FROM audit WHERE action = 'erased' AND subject LIKE '% reports by age')"
    )
    if rows := connection.execute(past_scores.select()).all():
        mark = {"through": connection.scalar(last_written) or 0}
        for row in rows:
            connection.execute(past_scores.update().filter_by(id=row.id).values(figures=mark | row.figures))
