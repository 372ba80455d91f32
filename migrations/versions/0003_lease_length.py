"""The lease's length, so that every process can time it on a clock of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("state", sa.Column("lease_seconds", sa.Double(), server_default="0", nullable=False))
