"""Legal holds on waiting reports, and an index that finds a class's cases."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":  # A running 1.0 locks this first; another order would deadlock.
        op.execute("LOCK TABLE state")
    op.add_column("reports", sa.Column("legal_hold", sa.Boolean(), server_default="0", nullable=False))
    op.create_index("ix_cases_class_id", "cases", ["class_id"])
