"""Alembic migrations, applied at start. Revisions are numbered 0001, 0002 and so on."""

HEAD = "0001"
