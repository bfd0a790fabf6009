"""This schema has a change log that shows a restore, models in parts, variants, and sums of feedback."""

import secrets
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_OWN_BINS = 15
"""So many of a category's commonest levels have a drift bin each."""
_POLICY_TYPES = {"logistic": "binary", "softmax": "multiclass", "multilabel": "multilabel"}


def upgrade() -> None:
    _restart_change_log()
    _split_models()
    _give_revisions_variants()
    _key_predictions()
    _prepare_feedback_sums()


def _restart_change_log() -> None:
    """The old entries concern only workers that have stopped."""
    op.drop_table("changes")
    changes = op.create_table(
        "changes",
        sa.Column("counter", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("token", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("counter", name=op.f("pk_changes")),
        sqlite_with_rowid=False,
    )
    op.bulk_insert(changes, [{"counter": 1, "token": secrets.randbits(63), "subject": ""}])


def _split_models() -> None:
    added: dict[str, Any] = {
        "signature": sa.JSON(),
        "baseline": sa.LargeBinary(),
        "weights": sa.LargeBinary(),
    }
    for name, type in added.items():
        op.add_column("models", sa.Column(name, type))
    columns = (sa.column(name, type) for name, type in added.items())
    models = sa.table("models", sa.column("id"), sa.column("parameters", sa.JSON()), *columns)
    connection = op.get_bind()
    for id in connection.scalars(sa.select(models.c.id)).all():
        parameters = connection.execute(sa.select(models.c.parameters).where(models.c.id == id)).scalar_one()
        connection.execute(models.update().where(models.c.id == id).values(_parts(parameters)))
    # SQLite rebuilds the table here, and takes the columns in this order. PostgreSQL has no need to.
    order: list[tuple[str, ...]] = [
        ("id", "format", "summary", "signature", "baseline", "parameters", "weights", "report")
    ]
    is_sqlite = connection.dialect.name == "sqlite"
    with op.batch_alter_table("models", partial_reordering=order if is_sqlite else None) as batch:
        for name in added:
            batch.alter_column(name, nullable=False)


def _parts(parameters: dict[str, Any]) -> dict[str, Any]:
    inputs = parameters["encoder"]["inputs"]
    signature = {name: parameters[name] for name in ("kind", "classes", "link", "class_weights", "converged")}
    shares = [_shares(input) for input in inputs]
    baseline = np.concatenate([[len(inputs)], list(map(len, shares)), *shares])
    return {
        "signature": signature | {"inputs": {input["name"]: input["type"] for input in inputs}},
        "baseline": baseline.astype("<f8").tobytes(),
        "weights": np.array(parameters.pop("weights"), "<f8").tobytes(),
        "parameters": parameters,
    }


def _shares(input: dict[str, Any]) -> list[float]:
    """The share of the training rows in each of an input's drift bins."""
    if input["type"] != "category":
        return list(input["shares"] or [1.0])
    ranked = sorted(zip(input["shares"], input["levels"], strict=True), key=lambda pair: -pair[0])
    present = [0.0 if level is None else share for share, level in ranked]
    rest = [sum(present[_OWN_BINS:])] if len(present) > _OWN_BINS else []
    return [share / (sum(present) or 1.0) for share in (*present[:_OWN_BINS], *rest, 0.0)]


def _give_revisions_variants() -> None:
    revisions = sa.table(
        "revisions", sa.column("deployment_id"), sa.column("revision"), sa.column("state", sa.JSON())
    )
    connection = op.get_bind()
    for id, number, state in connection.execute(sa.select(revisions)).all():
        variants = [{"model": state["model"], "policy": _policy(state["decision"]), "share": 1.0}]
        if state["decision"] and not isinstance(state["threshold"], dict):
            variants[0]["policy"]["threshold"] = state["threshold"]  # One number may stand for every label.
        if state["shadow"]:
            policy = _policy(state["shadow_decision"] or state["decision"])
            variants.append({"model": state["shadow"], "policy": policy, "share": 0.0})
        kept = {name: state[name] for name in ("kind", "rule", "on_missing", "on_unseen")}
        its = revisions.c.deployment_id == id, revisions.c.revision == number
        connection.execute(revisions.update().where(*its).values(state=kept | {"variants": variants}))


def _policy(decision: dict[str, Any] | None) -> dict[str, Any] | None:
    if decision is None:
        return None
    policy = {
        "type": _POLICY_TYPES[decision["kind"]],
        "classes": decision["classes"],
        "threshold": decision["threshold"],
    }
    return policy | {"costs": decision["costs"]} if decision["costs"] else policy


def _key_predictions() -> None:
    op.add_column("predictions", sa.Column("idempotency_key", sa.BigInteger()))
    has_key = sa.text("idempotency_key IS NOT NULL")
    op.create_index(
        "ix_predictions_idempotency_key",
        "predictions",
        ["deployment_id", "id", "idempotency_key"],
        unique=True,
        sqlite_where=has_key,
        postgresql_where=has_key,
    )


def _prepare_feedback_sums() -> None:
    """Every stored label is marked as uncounted, and the running service then adds them up."""
    op.drop_index("ix_feedback_deployment_id", "feedback")
    op.create_index("ix_feedback_deployment_id", "feedback", ["deployment_id", "predicted_at", "id"])
    op.create_table(
        "uncounted",
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("predicted_at", sa.Double(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("counted_label", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("deployment_id", "predicted_at", "id", name=op.f("pk_uncounted")),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO uncounted (deployment_id, predicted_at, id) "
        "SELECT DISTINCT deployment_id, predicted_at, id FROM feedback WHERE predicted_at IS NOT NULL"
    )
    op.create_table(
        "feedback_sums",
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("span", sa.Integer(), nullable=False),
        sa.Column("unflagged", sa.BigInteger(), nullable=False),
        sa.Column("flagged", sa.BigInteger(), nullable=False),
        sa.Column("sums", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("deployment_id", "revision", "start", name=op.f("pk_feedback_sums")),
    )
    op.create_index("ix_feedback_sums_span", "feedback_sums", ["span", "start"])
