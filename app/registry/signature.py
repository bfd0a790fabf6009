"""The little that changes and reports need to know of a model. It is stored apart, so they load no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from models.decisions.policies import AnyPolicy
from models.kinds import default_policy
from models.model import Kind, Label, Model


@dataclass(frozen=True)
class Signature:
    kind: Kind
    classes: tuple[Label, ...]
    link: str
    class_weights: tuple[float, ...]
    converged: bool
    inputs: dict[str, str]
    """The type of each input, by name, in the model's order."""

    @classmethod
    def of(cls, model: Model) -> Self:
        inputs: dict[str, str] = {input.name: input.type for input in model.encoder.inputs}
        return cls(model.kind, model.classes, model.link, model.class_weights, model.converged, inputs)

    @cached_property
    def default_policy(self) -> AnyPolicy | None:
        return default_policy(self.kind, self.classes)

    def has_classes_of(self, other: Self) -> bool:
        """To Python true is 1, but to a caller it is not."""
        own, others = ([(label, label is True) for label in each.classes] for each in (self, other))
        return own == others

    def answers_like(self, other: Self) -> bool:
        """Whether the two models' answers mean the same, so that they can be compared and added up."""
        return self.has_classes_of(other) and (not self.classes or self.kind == other.kind)
