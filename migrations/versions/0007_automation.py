"""Automatic decisions, the weights of reviewed cases, and webhooks with their outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _add_weights()
    _add_decisions()
    _add_webhooks()


def _add_weights() -> None:
    op.add_column("cases", sa.Column("weight", sa.Double()))
    op.add_column("reports", sa.Column("sent_by", sa.Text()))
    op.add_column("reports", sa.Column("weight", sa.Double()))
    op.create_index("ix_reports_received_at", "reports", ["received_at"])
    waits = ~sa.column("decided", sa.Boolean) & sa.column("weight").is_not(None)
    op.create_index("ix_reports_weight_id", "reports", ["weight", "id"], sqlite_where=waits, postgresql_where=waits)


def _add_decisions() -> None:
    op.create_table(
        "automatic_decisions",
        sa.Column("report_id", sa.Integer(), nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("is_audit", sa.Boolean(), nullable=False),
        sa.Column("appealed_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name="fk_automatic_decisions_report_id"),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name="fk_automatic_decisions_class_id"),
        sa.PrimaryKeyConstraint("report_id", name="pk_automatic_decisions"),
    )
    op.create_index("ix_automatic_decisions_made_at", "automatic_decisions", ["made_at"])
    audits = sa.column("is_audit", sa.Boolean) == sa.true()
    op.create_index(
        "ix_automatic_decisions_report_id",
        "automatic_decisions",
        ["report_id"],
        sqlite_where=audits,
        postgresql_where=audits,
    )
    op.create_table(
        "past_decisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("class_id", sa.Integer(), nullable=False),
        sa.Column("weight", sa.Double()),
        sa.Column("answer", sa.Text()),
        sa.Column("reports", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], name="fk_past_decisions_class_id"),
        sa.PrimaryKeyConstraint("id", name="pk_past_decisions"),
    )


def _add_webhooks() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("last_event", sa.Integer(), nullable=False),
        sa.Column("disabled_at", sa.DateTime()),
        sa.Column("failing_since", sa.DateTime()),
        sa.Column("paused_until", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("webhook_id", sa.Integer(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("report_id", sa.Integer()),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("attempts", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("attempted_at", sa.DateTime()),
        sa.Column("status", sa.Integer()),
        sa.Column("failure", sa.Text()),
        sa.ForeignKeyConstraint(["webhook_id"], ["webhooks.id"], name="fk_deliveries_webhook_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name="fk_deliveries_report_id"),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
        sqlite_autoincrement=True,
    )
    for columns in ["report_id"], ["created_at"], ["webhook_id", "due_at"]:
        op.create_index("_".join(["ix_deliveries", *columns]), "deliveries", columns)
