"""A model written out as a query that SQLite and PostgreSQL both run."""
