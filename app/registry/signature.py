"""A signature is all that changes and reports need of a model. It is stored apart, so they load no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from models.decisions.policies import AnyPolicy
from models.kinds import Kind, default_policy
from models.labels import Label
from models.model import Model


@dataclass(frozen=True)
class Signature:
    kind: Kind
    classes: tuple[Label, ...]
    link: str
    class_weights: tuple[float, ...]
    converged: bool
    inputs: dict[str, str]
    """Each input's name maps to its type, in the model's order."""

    @classmethod
    def of(cls, model: Model) -> Self:
        inputs: dict[str, str] = {input.name: input.type for input in model.encoder.inputs}
        return cls(model.kind, model.classes, model.link, model.class_weights, model.converged, inputs)

    @cached_property
    def default_policy(self) -> AnyPolicy | None:
        return default_policy(self.kind, self.classes)

    def has_classes_of(self, other: Self) -> bool:
        """Python takes True and 1 as equal, but a caller does not, so they count as different classes."""
        own = [(label, label is True) for label in self.classes]
        return own == [(label, label is True) for label in other.classes]

    def answers_like(self, other: Self) -> bool:
        """Two models answer alike if their answers mean the same, and so can be compared and added up."""
        return self.has_classes_of(other) and (not self.classes or self.kind == other.kind)
