"""Create the table of records."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "records",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("name", sa.String, index=True),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("outcome", sa.JSON, nullable=False),
        sa.Column("error", sa.JSON),
        sa.Column("fraction", sa.Double, nullable=False),
        sa.Column("stage", sa.String, nullable=False),
        sa.Column("claim", sa.String),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("checksum", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
    )
