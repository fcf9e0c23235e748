"""Add each alias's log of predictions, and score its feedback row by row and by model. Keep, with
an erasure, the models that still hold its rows. Give all that is stored to the default project, and
add what batches and a fair queue need."""

from datetime import UTC
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _add_projects()
    _add_log()


def _add_projects() -> None:
    attributed = [(table, "created_by") for table in ("records", "aliases", "changes", "moves")]
    for table, name in [("records", "project"), ("aliases", "project"), *attributed]:
        op.add_column(table, sa.Column(name, sa.String, nullable=False, server_default="default"))
    op.add_column("records", sa.Column("turn", sa.Integer, nullable=False, server_default="0"))
    op.add_column("records", sa.Column("expires_at", sa.DateTime, index=True))
    op.create_index("ix_records_parent", "records", ["parent"])


def _add_log() -> None:
    op.add_column("changes", sa.Column("held_by", sa.JSON))
    op.add_column("changes", sa.Column("unknown_ids", sa.JSON))
    for name in ("log_days", "log_since"):
        op.add_column("aliases", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.add_column("aliases", sa.Column("put_version", sa.String, nullable=False, server_default=""))
    op.add_column("moves", sa.Column("origin", sa.String, nullable=False, server_default=""))
    op.create_index("ix_moves_model_id", "moves", ["model_id"])
    op.create_table(
        "log",
        _of_an_alias(primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("subject", sa.String),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("has_outcome", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Index("ix_log_at", "alias", "at"),
    )
    scores = op.create_table(
        "scores",
        sa.Column("id", _SERIAL, primary_key=True),
        _of_an_alias(nullable=False),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("loss", sa.Double, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("digest", sa.String),
        sa.Column("number", sa.BigInteger),
        sa.Column("said", sa.JSON),
        *(sa.Index(f"ix_scores_{name}", "alias", name) for name in ("at", "key", "number")),
    )
    op.bulk_insert(scores, _scores_of_changes(_find_origins()))
    for name in ("task", "rows", "loss"):
        op.drop_column("changes", name)


def _find_origins() -> dict[tuple[str, str], str]:
    """Gives, for each version that feedback made, the origin of the model that it replaced."""
    moves, database = _table("moves", "id alias model_id origin cause"), op.get_bind()
    origins, latest, replaced = dict[tuple[str, str], str](), dict[str, str](), {}
    updates = []
    for move in database.execute(sa.select(moves).order_by(moves.c.id)).all():
        version, before = (move.alias, move.model_id), latest.get(move.alias, move.model_id)
        is_new = move.cause in ("put", "relearn", "erase")
        latest[move.alias] = origins.setdefault(version, move.model_id if is_new else before)
        if move.cause == "feedback":
            replaced[version] = before
        updates.append({"move": move.id, "origin": origins[version]})
    if updates:
        database.execute(moves.update().where(moves.c.id == sa.bindparam("move")), updates)
    return replaced


def _scores_of_changes(origins: dict[tuple[str, str], str]) -> list[dict[str, Any]]:
    changes = _table("changes", "id alias model_id task rows loss")
    sent = sa.column("created_at", sa.DateTime)
    query = sa.select(changes, sent).where(changes.c.rows > 0).order_by(changes.c.id)
    return [
        {
            "alias": change.alias,
            "origin": origins.get((change.alias, change.model_id), change.model_id or ""),
            "task": change.task,
            "at": change.created_at.replace(tzinfo=UTC).timestamp(),
            "rows": change.rows,
            "loss": change.loss,
        }
        for change in op.get_bind().execute(query)
    ]


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


def _of_an_alias(**settings: Any) -> sa.Column[str]:
    alias = sa.ForeignKey("aliases.name", ondelete="CASCADE")
    return sa.Column("alias", sa.String, alias, **settings)
