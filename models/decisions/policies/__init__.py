"""A policy turns a classifier's probabilities into verdicts. `base.Policy` is the interface."""

from typing import TypeAlias

from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy

AnyPolicy: TypeAlias = BinaryPolicy | MulticlassPolicy | MultilabelPolicy
"""These are the policies that a revision can store. Each is known there by its `type`."""
