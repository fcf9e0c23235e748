"""Alembic migrations, applied in order whenever the service starts."""
