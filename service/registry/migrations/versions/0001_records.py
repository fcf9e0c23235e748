"""Create the tables."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "records",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("parent", sa.String),
        sa.Column("request_key", sa.String, index=True, unique=True),
        sa.Column("request_digest", sa.String),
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
        sa.Column("artifact", sa.String),
        sa.Column("checksum", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("model_id", sa.String, sa.ForeignKey("records.id"), nullable=False, index=True),
        sa.Column("previous", sa.String),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("beats", sa.BigInteger, nullable=False),
    )
    deployment = op.create_table("deployment", sa.Column("id", sa.String, primary_key=True))
    op.bulk_insert(deployment, [{"id": secrets.token_hex(6)}])
