"""Clients write a rule in this form."""

from typing import Annotated, Any, Self, TypeAlias

from pydantic import Discriminator, Field, StrictBool, Tag, TypeAdapter, model_validator

from app.core.schemas import Body, Words
from models.decisions.rules import Measure

Cost = Annotated[float, Field(strict=True, ge=0, le=1e15)]
Portion = Annotated[float, Field(strict=True, ge=1e-9, le=1)]

_GOALS = ("costs", "maximize", "min_recall", "min_precision", "max_flag_rate")
_OPTIONS = {"empirical": ("costs",), "confidence": ("min_recall", "min_precision")}


class Costs(Body):
    false_positive: Annotated[Cost, Field(gt=0)]
    false_negative: Annotated[Cost, Field(gt=0)]


CostMatrix: TypeAlias = dict[str, dict[str, Cost]]


def _costs_shape(value: Any) -> str:
    nested = isinstance(value, dict) and any(isinstance(row, dict) for row in value.values())
    return "[matrix]" if nested else "[pair]"


class Rule(Body):
    """A rule has exactly one of `costs`, `maximize`, `min_recall`, `min_precision` and `max_flag_rate`."""

    costs: (
        Annotated[
            Annotated[Costs, Tag("[pair]")] | Annotated[CostMatrix, Tag("[matrix]")],
            Discriminator(_costs_shape),
        ]
        | None
    ) = Field(None, description="For a softmax, `{true: {predicted: cost}}`; a mistake not listed costs 1.")
    empirical: StrictBool | None = Field(None, description="Take the cheapest threshold on the scores.")
    maximize: Measure | None = None
    beta: Annotated[float, Field(strict=True, gt=0, le=1000)] | None = None
    min_recall: Portion | None = None
    min_precision: Portion | None = None
    confidence: Annotated[float, Field(strict=True, ge=0.5, lt=1)] | None = None
    max_flag_rate: Portion | None = None
    on: Words | None = Field(None, description="`feedback`, `traffic`, or a finished evaluation job's id.")

    @property
    def goal(self) -> str:
        return next(goal for goal in _GOALS if getattr(self, goal) is not None)

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        goals = [goal for goal in _GOALS if getattr(self, goal) is not None]
        if len(goals) != 1:
            raise ValueError(f"a rule has exactly one of {', '.join(_GOALS)}")
        for option, owners in _OPTIONS.items():
            if getattr(self, option) is not None and goals[0] not in owners:
                raise ValueError(f"{option} goes only with {' or '.join(owners)}")
        if (self.beta is None) == (self.maximize == "f_beta"):
            raise ValueError('beta and "maximize": "f_beta" go together')
        if self.on == "traffic" and self.max_flag_rate is None:
            raise ValueError('traffic has no outcomes, so only max_flag_rate can be "on" it')
        if self.on is not None and self.costs is not None and not self.empirical:
            raise ValueError('costs are worked out "on" rows only with "empirical": true')
        return self


def _rules_shape(value: Any) -> str:
    """A label may be called "costs", so it is the values that tell."""
    parts = value.values() if isinstance(value, dict) else ()
    by_label = any(
        isinstance(part, Rule) or (isinstance(part, dict) and not part.keys().isdisjoint(_GOALS))
        for part in parts
    )
    return "[labels]" if by_label else "[one]"


Rules: TypeAlias = Annotated[
    Annotated[Rule, Tag("[one]")] | Annotated[dict[str, Rule], Tag("[labels]")], Discriminator(_rules_shape)
]
"""A multi-label model takes one rule for every label, or `{label: rule}`."""

RULES: TypeAdapter[Rule | dict[str, Rule] | None] = TypeAdapter(Rules | None)
