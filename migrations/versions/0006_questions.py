"""Several questions. All that was stored so far belongs to the first, `label`, and labels move into `choices`."""

from collections.abc import Sequence

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

LABEL = 1  # That question's id.


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":  # A replica that still runs must add no label meanwhile.
        op.execute("LOCK TABLE log_head, events, cases, classes")
    _add_questions()
    _move_labels()
    _recount()
    _add_question_to("classes")
    _add_question_to("class_names", key=["question_id", "folded"])
    _add_question_to("answers")
    _add_question_to("prequential", key=["lineage_id", "case_id", "question_id"])
    _add_question_to("comparisons", key=["lineage_id", "question_id"])
    _add_question_to("evaluations", key=["question_id"])
    _add_question_to("past_scores")
    with op.batch_alter_table("past_scores") as table:
        table.drop_constraint("uq_past_scores_period")
        table.create_unique_constraint("uq_past_scores_question_id", ["question_id", "period"])
    with op.batch_alter_table("prequential") as table:
        table.drop_constraint("fk_prequential_class_id")
        table.alter_column("class_id", new_column_name="class_ids", type_=sa.Text())
    op.add_column("reports", sa.Column("suggestions", sa.JSON()))
    _add_buffer_sizes()
    _add_claims_on_cases()


def _add_questions() -> None:
    questions = op.create_table(
        "questions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer()),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("aliases", sa.JSON(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("listed", sa.JSON(), nullable=False),
        sa.Column("conditions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_questions"),
    )
    empty = {"aliases": [], "listed": [], "conditions": []}  # type: ignore[var-annotated]
    op.bulk_insert(questions, [{"place": 0, "key": "label", "kind": "one", "retired": False, **empty}])


def _move_labels() -> None:
    op.create_table(
        "choices",
        sa.Column("event", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("class_id", sa.Integer()),
        sa.Column("newest_class", sa.Integer(), nullable=False),
        sa.Column("is_given", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["event"], ["events.number"], name="fk_choices_event", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name="fk_choices_question_id"),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name="fk_choices_class_id"),
        sa.PrimaryKeyConstraint("event", "question_id", "place", name="pk_choices"),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO choices (event, question_id, place, class_id, newest_class, is_given) "
        f"SELECT number, {LABEL}, 0, class_id, 0, true FROM events WHERE class_id IS NOT NULL"
    )
    for column in "question_id", "class_id":
        op.create_index(f"ix_choices_{column}_event", "choices", [column, "event"])
    for name in "ix_events_class_id", "ix_cases_class_id_last_event", "ix_cases_period_class_id_last_event":
        op.drop_index(name)
    for name in "events", "cases":
        with op.batch_alter_table(name) as table:
            table.drop_constraint(f"fk_{name}_class_id")
            table.drop_column("class_id")
    for column in "taken_back", "suggestions":
        op.add_column("events", sa.Column(column, sa.JSON()))


def _recount() -> None:
    op.execute("CREATE TABLE old_tallies AS SELECT * FROM tallies")
    op.drop_table("tallies")
    op.create_table(
        "tallies",
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("question_id", "class_id", "split", "period", name="pk_tallies"),
        sqlite_with_rowid=False,
    )
    insert = "INSERT INTO tallies (question_id, class_id, split, period, cases) "
    op.execute(insert + f"SELECT {LABEL}, class_id, split, period, cases FROM old_tallies")
    for question in 0, LABEL:
        op.execute(insert + f"SELECT {question}, 0, split, period, sum(cases) FROM old_tallies GROUP BY split, period")
    op.drop_table("old_tallies")


def _add_question_to(name: str, key: Sequence[str] = ()) -> None:
    """`key` replaces the table's primary key."""
    op.add_column(name, sa.Column("question_id", sa.Integer(), nullable=False, server_default=str(LABEL)))
    with op.batch_alter_table(name) as table:
        table.alter_column("question_id", server_default=None)
        table.create_foreign_key(f"fk_{name}_question_id", "questions", ["question_id"], ["id"])
        if key:
            table.drop_constraint(f"pk_{name}", type_="primary")
            table.create_primary_key(f"pk_{name}", list(key))


def _add_claims_on_cases() -> None:
    op.add_column("cases", sa.Column("claimed_by", sa.Text()))
    op.add_column("cases", sa.Column("claimed_until", sa.DateTime()))
    op.add_column("cases", sa.Column("blind", sa.Boolean()))
    op.add_column("cases", sa.Column("suggestions", sa.JSON()))
    claimed = sa.text("claimed_by IS NOT NULL")
    op.create_index("ix_cases_claimed_by", "cases", ["claimed_by"], sqlite_where=claimed, postgresql_where=claimed)


def _add_buffer_sizes() -> None:
    op.add_column("versions", sa.Column("buffer_sizes", sa.JSON(), nullable=False, server_default="[]"))
    versions = sa.table("versions", sa.column("version"), *(sa.column(n, sa.JSON) for n in ("buffer", "buffer_sizes")))
    connection = op.get_bind()
    for row in connection.execute(versions.select()).all():
        sizes = [[LABEL, sum(count for _, _, count in row.buffer)]]
        connection.execute(versions.update().filter_by(version=row.version).values(buffer_sizes=sizes))
