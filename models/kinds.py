"""Each `kind` that a client can ask for is one row of `KINDS`. Other code asks the row, not the name."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Literal, NamedTuple, TypeAlias

from models.decisions.policies import AnyPolicy
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.families.base import Family
from models.families.binomial import Binomial
from models.families.gaussian import Gaussian
from models.families.links import Link
from models.families.multilabel import Multilabel
from models.families.multinomial import Multinomial
from models.families.tweedie import DEFAULT_POWER, Tweedie
from models.labels import Label
from models.validation import KeyOf

PenaltyName: TypeAlias = Literal["l2", "l1", "elasticnet", "none"]
HeadlineMetric: TypeAlias = Literal["r2", "d2", "roc_auc", "accuracy", "f1"]


class Target(Enum):
    """A row's outcome is a number, one of two classes, one of several, or a yes or no for each label."""

    NUMBER = auto()
    BINARY = auto()
    MULTICLASS = auto()
    MULTILABEL = auto()

    @property
    def is_class(self) -> bool:
        """Each row is of exactly one class."""
        return self in (Target.BINARY, Target.MULTICLASS)


class FamilyOptions(NamedTuple):
    """A family takes what it needs of these."""

    classes: int
    """This is the number of classes or labels."""
    link: Link
    power: float | None


@dataclass(frozen=True)
class Traits:
    """These are all the ways in which one kind of model differs from another."""

    target: Target
    family: Callable[[FamilyOptions], Family]
    headline: HeadlineMetric
    """A list of models shows this metric."""
    penalty: PenaltyName | None = None
    """A kind that names its penalty takes `alpha`. Otherwise the request gives `penalty` and `C`."""
    policy: type[AnyPolicy] | None = None
    """A classifier decides by this policy until a deployment sets another. A regression has none."""
    takes_link: bool = False
    takes_power: bool = False
    has_log_link: bool = False
    """Such a kind predicts a positive mean, and may have an exposure."""


def _gaussian(options: FamilyOptions) -> Family:
    return Gaussian()


def _poisson(options: FamilyOptions) -> Family:
    return Tweedie(1.0)


def _gamma(options: FamilyOptions) -> Family:
    return Tweedie(2.0)


def _tweedie(options: FamilyOptions) -> Family:
    return Tweedie(options.power or DEFAULT_POWER)


def _by_class(options: FamilyOptions) -> Family:
    """Two classes need only one score, even in a softmax."""
    return Binomial(options.link) if options.classes == 2 else Multinomial(options.classes)


def _by_label(options: FamilyOptions) -> Family:
    return Multilabel(options.link, label_count=options.classes)


KINDS = {
    "linear": Traits(Target.NUMBER, _gaussian, "r2", penalty="none"),
    "ridge": Traits(Target.NUMBER, _gaussian, "r2", penalty="l2"),
    "lasso": Traits(Target.NUMBER, _gaussian, "r2", penalty="l1"),
    "elasticnet": Traits(Target.NUMBER, _gaussian, "r2", penalty="elasticnet"),
    "poisson": Traits(Target.NUMBER, _poisson, "d2", penalty="l2", has_log_link=True),
    "gamma": Traits(Target.NUMBER, _gamma, "d2", penalty="l2", has_log_link=True),
    "tweedie": Traits(Target.NUMBER, _tweedie, "d2", penalty="l2", has_log_link=True, takes_power=True),
    "logistic": Traits(Target.BINARY, _by_class, "roc_auc", policy=BinaryPolicy, takes_link=True),
    "softmax": Traits(Target.MULTICLASS, _by_class, "accuracy", policy=MulticlassPolicy),
    "multilabel": Traits(Target.MULTILABEL, _by_label, "f1", policy=MultilabelPolicy, takes_link=True),
}
Kind: TypeAlias = Annotated[str, KeyOf(KINDS)]


def default_policy(kind: Kind, classes: tuple[Label, ...]) -> AnyPolicy | None:
    policy = KINDS[kind].policy
    return policy(classes) if policy else None
