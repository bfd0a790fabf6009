"""This module holds all that the command line needs to know about particular kinds of model."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "linear",
    "ridge",
    "lasso",
    "elasticnet",
    "poisson",
    "gamma",
    "tweedie",
    "logistic",
    "softmax",
    "multilabel",
]
"""These are the keys of `models.kinds.KINDS`, whose import would load NumPy and slow down every command."""


def takes_list_of_targets(kind: str | None) -> bool:
    return kind == "multilabel"


def has_positive_class(kind: str) -> bool:
    return kind == "logistic"


def word_for_flagged(kind: str) -> str:
    """Returns what to call the rows that a deployment's flag rate counts."""
    return {"softmax": "undecided", "multilabel": "given a label"}.get(kind, "flagged")
