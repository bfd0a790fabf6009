"""Each `kind` that a client can ask for is one row of this table."""

from models.decisions.policies import AnyPolicy
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.model import Kind, Label

_POLICIES: dict[Kind, type[AnyPolicy]] = {
    "logistic": BinaryPolicy,
    "softmax": MulticlassPolicy,
    "multilabel": MultilabelPolicy,
}


def default_policy(kind: Kind, classes: tuple[Label, ...]) -> AnyPolicy | None:
    return _POLICIES[kind](classes) if classes else None
