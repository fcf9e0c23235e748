"""Keep, with an erasure, the models that still hold its rows."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("changes", sa.Column("held_by", sa.JSON))
