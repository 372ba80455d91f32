"""Tunings of the encoder, with the cases that each saw and its weights."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "tunings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("requested_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("promoted_at", sa.DateTime()),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("labels", sa.Integer(), nullable=False),
        sa.Column("last_event", sa.Integer(), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.Column("rival_id", sa.Integer()),
        sa.Column("cases", sa.Integer()),
        sa.Column("device", sa.Text()),
        sa.Column("step", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("steps", sa.Integer()),
        sa.Column("saved_step", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("progress", sa.Double(), nullable=False, server_default="0"),
        sa.Column("seconds_remaining", sa.Double()),
        sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("held_since", sa.Integer()),
        sa.Column("published", sa.Text()),
        sa.Column("embedding", sa.Text()),
        sa.Column("figures", sa.JSON(none_as_null=True)),
        sa.Column("is_cleared", sa.Boolean(), nullable=False, server_default="0"),
        sa.PrimaryKeyConstraint("id", name="pk_tunings"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tuning_cases",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("tuning_id", sa.Integer(), nullable=False),
        sa.Column("event", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_tuning_cases_case_id"),
        sa.ForeignKeyConstraint(["tuning_id"], ["tunings.id"], name="fk_tuning_cases_tuning_id"),
        sa.PrimaryKeyConstraint("case_id", "tuning_id", name="pk_tuning_cases"),
    )
    op.create_table(
        "tuning_chunks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("tuning_id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["tuning_id"], ["tunings.id"], name="fk_tuning_chunks_tuning_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tuning_chunks"),
        sqlite_autoincrement=True,
    )
    op.add_column("lineages", sa.Column("tuning_id", sa.Integer()))
