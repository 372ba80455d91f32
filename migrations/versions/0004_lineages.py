"""The one row of state becomes several tables."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    old = op.get_bind().execute(sa.Table("state", sa.MetaData(), autoload_with=op.get_bind()).select()).one()
    _one_row("log_head", {"last_event": old.last_event}, sa.Column("last_event", sa.Integer(), nullable=False))
    numbers = "latest_version", "rebuilt_version", "dated_through"
    _one_row(
        "serving",
        {name: getattr(old, name) for name in (*numbers, "pinned_version")} | {"highest_number": old.last_version},
        *(sa.Column(name, sa.Integer(), nullable=False) for name in (*numbers, "highest_number")),
        sa.Column("pinned_version", sa.Integer()),
    )
    _one_row(
        "learning",
        {"paused": bool(old.paused), "error": old.trainer_error, "notice": old.trainer_notice},
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("notice", sa.Text()),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )
    settings = op.create_table(
        "stored_settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_stored_settings"),
    )
    stored = {
        "label_rules": old.label_rules,
        "learner": old.learner_settings,
        "retention": old.retention_month and {"days": old.retention_days, "ran_in": old.retention_month},
    }
    op.bulk_insert(settings, [{"name": name, "value": value} for name, value in stored.items() if value])
    op.drop_table("state")


def _one_row(name: str, values: dict[str, object], *columns: sa.schema.SchemaItem) -> None:
    key = sa.Column("id", sa.Integer(), autoincrement=False, nullable=False)
    table = op.create_table(name, key, *columns, sa.PrimaryKeyConstraint("id", name=f"pk_{name}"))
    op.bulk_insert(table, [{"id": 1, **values}])
