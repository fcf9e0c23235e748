"""Add versions that share a base, and each alias's feedback and history. Index long names, and
keep only the cells of a confusion matrix that are not 0."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.drop_index("ix_records_name", "records")
    op.create_index("ix_records_name", "records", ["name"], postgresql_using="hash")
    _make_confusions_sparse()
    op.add_column("records", sa.Column("base", sa.String, index=True))
    op.add_column("records", sa.Column("base_checksum", sa.String))
    op.add_column("records", sa.Column("made_by", sa.String, index=True))
    op.add_column("aliases", sa.Column("keep", sa.Integer, nullable=False, server_default="5"))
    op.add_column("aliases", sa.Column("relearn_after", sa.Double))
    op.add_column("aliases", sa.Column("tried", sa.Integer, nullable=False, server_default="0"))
    op.add_column("aliases", sa.Column("job", sa.String))
    op.create_table(
        "changes",
        sa.Column("id", _SERIAL, primary_key=True),
        _of_an_alias(),
        sa.Column("request_key", sa.String, index=True, unique=True),
        sa.Column("request_digest", sa.String),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("body", sa.LargeBinary),
        sa.Column("options", sa.JSON),
        sa.Column("sequel", sa.String),
        sa.Column("job", sa.String),
        sa.Column("model_id", sa.String),
        sa.Column("error", sa.JSON),
        sa.Column("task", sa.String),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("loss", sa.Double, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "moves",
        sa.Column("id", _SERIAL, primary_key=True),
        _of_an_alias(),
        sa.Column("model_id", sa.String, nullable=False),
        sa.Column("cause", sa.String, nullable=False),
        sa.Column("detail", sa.String),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    for known in ("previous", "model_id"):
        op.execute(
            f"INSERT INTO moves (alias, model_id, cause, at) SELECT name, {known}, 'put', "
            f"updated_at FROM aliases WHERE {known} IS NOT NULL"
        )


def _make_confusions_sparse() -> None:
    """One record at a time, since each may take many megabytes."""
    records, database = (
        sa.table("records", sa.column("id"), sa.column("outcome", sa.JSON)),
        op.get_bind(),
    )
    for record_id in database.scalars(sa.select(records.c.id)).all():
        own = records.c.id == record_id
        outcome = database.execute(sa.select(records.c.outcome).where(own)).scalar_one()
        if scores := outcome.get("evaluation"):
            scores["confusion_cells"] = [
                [i, j, count]
                for i, row in enumerate(scores.pop("confusion"))
                for j, count in enumerate(row)
                if count
            ]
            database.execute(records.update().where(own).values(outcome=outcome))


def _of_an_alias() -> sa.Column[str]:
    alias = sa.ForeignKey("aliases.name", ondelete="CASCADE")
    return sa.Column("alias", sa.String, alias, nullable=False, index=True)
