"""These tables are the database's schema. A change needs a migration, and `alembic check` says if it does."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# Times are seconds since the epoch, which both databases store and compare alike.

changes = Table(
    "changes",
    metadata,
    Column("counter", BigInteger, primary_key=True, autoincrement=False),
    # After a restore, counters are used again. This random number tells the new entry from the lost one.
    Column("token", BigInteger, nullable=False),
    Column("subject", Text, nullable=False),
    sqlite_with_rowid=False,
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("deployments", JSON),
    Column("created_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("type", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("request", JSON, nullable=False),
    Column("uses", JSON, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease_until", Double),
    Column("result", JSON),
    Column("error", JSON),
    Column("key_id", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index(None, "status", "lane"),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("preview", JSON, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("summary", JSON, nullable=False),
    # SQLite reaches a column by walking those before it, so the large ones come last.
    Column("signature", JSON, nullable=False),
    Column("baseline", LargeBinary, nullable=False),
    Column("parameters", JSON, nullable=False),
    Column("weights", LargeBinary, nullable=False),
    Column("report", JSON, nullable=False),
)

deployments = Table(
    "deployments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("revision", Integer, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("deployment_id", ForeignKey("deployments.id", ondelete="CASCADE"), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("model_id", ForeignKey("models.id"), nullable=False, index=True),
    Column("shadow_id", ForeignKey("models.id"), index=True),
    Column("state", JSON, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("restores", Integer),
    Column("reason", Text),
    Column("created_by", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

# Monitoring's tables have no foreign keys: a cascade through millions of rows would hold up every other
# writer. The housekeeper removes a deleted deployment's rows a few at a time.

traffic = Table(
    "traffic",
    metadata,
    Column("id", Text, primary_key=True),
    Column("deployment_id", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("span", Integer, nullable=False),
    Column("first_at", Double, nullable=False),
    Column("last_at", Double, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("sample_width", Integer, nullable=False),
    Column("counts", JSON, nullable=False),
    Column("sample", LargeBinary, nullable=False),
    Index(None, "deployment_id", "last_at"),
    Index(None, "span", "first_at"),
)

totals = Table(
    "totals",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("rows", BigInteger, nullable=False),
    Column("flagged", BigInteger, nullable=False),
    Column("dropped", BigInteger, nullable=False),
)

_HAS_KEY = text("idempotency_key IS NOT NULL")

predictions = Table(
    "predictions",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("predicted_at", Double, primary_key=True, index=True),
    Column("revision", Integer, nullable=False),
    Column("predicted", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("idempotency_key", BigInteger),
    Index(
        "ix_predictions_idempotency_key",
        *("deployment_id", "id", "idempotency_key"),
        unique=True,
        sqlite_where=_HAS_KEY,
        postgresql_where=_HAS_KEY,
    ),
    sqlite_with_rowid=False,
)

feedback = Table(
    "feedback",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("received_at", Double, primary_key=True, index=True),
    Column("label", Text, nullable=False),
    Column("predicted_at", Double),
    Index(None, "deployment_id", "predicted_at", "id"),
    sqlite_with_rowid=False,
)

# This table lists the predictions whose label has changed since `feedback_sums` counted them. Each row holds
# the label that was counted.
uncounted = Table(
    "uncounted",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("predicted_at", Double, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("counted_label", Text),
    sqlite_with_rowid=False,
)

feedback_sums = Table(
    "feedback_sums",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("span", Integer, nullable=False),
    Column("unflagged", BigInteger, nullable=False),
    Column("flagged", BigInteger, nullable=False),
    Column("sums", LargeBinary, nullable=False),
    Index(None, "span", "start"),
)
