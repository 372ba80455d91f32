"""Reports' particulars and times, notes, copies, second opinions, doubts, and the sources that are watched."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    _add_particulars()
    _add_times()
    _extend_decisions()
    _add_opinions()
    _add_doubts_and_sources()


def _add_particulars() -> None:
    op.add_column("cases", sa.Column("link", sa.Text()))
    for table in "cases", "reports":
        op.add_column(table, sa.Column("context", sa.Text()))
        op.add_column(table, sa.Column("details", sa.Text()))
        op.add_column(table, sa.Column("urgent", sa.Boolean(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE cases SET link = (SELECT max(link) FROM reports WHERE reports.case_id = cases.id) "
        "WHERE id IN (SELECT case_id FROM reports WHERE link IS NOT NULL)"
    )
    waits = ~sa.column("decided", sa.Boolean)
    for column, which in ("urgent", waits & sa.column("urgent", sa.Boolean)), ("text_id", waits):
        name = f"ix_reports_{column}_id"
        op.create_index(name, "reports", [column, "id"], sqlite_where=which, postgresql_where=which)


def _add_times() -> None:
    for column in "occurred_at", "arrived_at", "decided_at":
        op.add_column("reports", sa.Column(column, sa.DateTime()))
    op.execute(
        """
        UPDATE reports SET arrived_at = received_at, decided_at = CASE WHEN decided THEN coalesce(
            (SELECT created_at FROM events WHERE events.number = reports.case_id),
            (SELECT made_at FROM automatic_decisions WHERE automatic_decisions.report_id = reports.id)
        ) END
        WHERE text_id IS NOT NULL
        """
    )
    for column in "arrived_at", "decided_at":
        op.create_index(f"ix_reports_{column}", "reports", [column])


def _extend_decisions() -> None:
    for table in "cases", "reports", "events":
        op.add_column(table, sa.Column("model_version", sa.Integer()))
    op.add_column("events", sa.Column("copy_of", sa.Text()))
    copies = sa.column("copy_of").is_not(None)
    op.create_index("ix_events_copy_of", "events", ["copy_of"], sqlite_where=copies, postgresql_where=copies)
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("event", sa.Integer(), nullable=False),
        sa.Column("officer", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["event"], ["events.number"], name="fk_notes_event", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_notes"),
    )
    op.create_index("ix_notes_event", "notes", ["event"])


def _add_opinions() -> None:
    op.create_table(
        "reviews",
        *_of_case("reviews"),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("asked_by", sa.Text()),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("settled_by", sa.Text()),
        sa.Column("settled_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("case_id", name="pk_reviews"),
    )
    op.create_index("ix_reviews_state_case_id", "reviews", ["state", "case_id"])
    op.create_table(
        "opinions",
        sa.Column("id", sa.Integer(), nullable=False),
        *_of_case("opinions"),
        sa.Column("officer", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("answers", sa.JSON(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("import_id", sa.Integer()),
        sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default="0"),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name="fk_opinions_import_id"),
        sa.PrimaryKeyConstraint("id", name="pk_opinions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_opinions_case_id", "opinions", ["case_id"])


def _add_doubts_and_sources() -> None:
    op.create_table(
        "doubts",
        *_of_case("doubts"),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("probability", sa.Double()),
        sa.Column("class_ids", sa.Text()),
        sa.Column("confirmed_by", sa.Text()),
        sa.Column("confirmed_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name="fk_doubts_question_id"),
        sa.PrimaryKeyConstraint("case_id", "question_id", name="pk_doubts"),
    )
    op.create_index("ix_doubts_question_id_probability_case_id", "doubts", ["question_id", "probability", "case_id"])
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("officer", sa.Text()),
        sa.Column("import_id", sa.Integer()),
        sa.Column("baseline_version", sa.Integer()),
        sa.Column("next_baseline_version", sa.Integer()),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.Column("raised_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name="fk_sources_import_id"),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
        sqlite_autoincrement=True,
    )


def _of_case(table: str) -> tuple[sa.Column[Any], sa.ForeignKeyConstraint]:
    return (
        sa.Column("case_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=f"fk_{table}_case_id"),
    )
