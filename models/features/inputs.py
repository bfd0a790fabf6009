"""What a model asks of its callers, and what it saw of each input in training."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from models.features.values import Spelling

Transform: TypeAlias = Literal["log", "log1p", "sqrt"]


@dataclass(frozen=True)
class Number:
    """An input that is a term by itself. A boolean is a number that is 0 or 1."""

    name: str
    type: Literal["number", "boolean"] = "number"
    mean: float = 0.0
    """Before any transform. It stands in for a missing value."""
    had_missing: bool = False
    spelling: Spelling = Spelling()
    transform: Transform | None = None
    low: float | None = None
    high: float | None = None
    cuts: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    """Of the values present, by `searchsorted(cuts, value)`: the baseline for drift. Empty if unknown."""


@dataclass(frozen=True)
class Category:
    """An input with a weight for each level. The level None is "missing"."""

    name: str
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    """Of the training weight, by level. An unseen level scores as this mixture."""
    type: Literal["category"] = "category"
    had_missing: bool = False
    spelling: Spelling = Spelling()
    numeric: bool = False
    """Whether the levels were numbers in the file, so that "2.0" is the level "2"."""


Input: TypeAlias = Number | Category
