"""The Alembic history: the only way that a schema is made."""
