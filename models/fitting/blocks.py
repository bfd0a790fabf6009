"""Rows as the solvers see them: blocks, and a source that applies a function to each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from models.arrays import Floats, Integers

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """Some training rows, in any order. A block may be empty."""

    dense: Floats
    """[rows, terms] in the user's units, all finite, in either memory order."""
    codes: Integers
    """[rows, categories]: each row's level, from 0."""
    target: Floats | Integers
    """[rows] numbers or class indices (of two classes, 1 is positive), or [rows, labels] of 0 and 1."""
    weights: Floats | None = None
    """[rows] sample weights, none negative."""
    folds: Integers | None = None
    """[rows]: the fold that holds each row out, from 0."""


class Source(Protocol):
    def map(self, function: Callable[[Block], T]) -> Iterable[T]:
        """One pass: a picklable function's result for each block, in order, as lazily as it can."""


@dataclass(frozen=True)
class InMemory:
    blocks: Sequence[Block]

    def map(self, function: Callable[[Block], T]) -> Iterable[T]:
        return map(function, self.blocks)
