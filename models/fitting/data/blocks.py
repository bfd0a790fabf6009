"""A caller hands over its rows as blocks, through a source that applies a function to each block."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from scipy.sparse import csr_array

from models.arrays import Floats, Integers

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """A block holds some training rows, in any order. It may be empty."""

    dense: Floats
    """The [rows, terms] values are finite and in the user's units, in either memory order."""
    codes: Integers
    """The [rows, categories] levels count from 0."""
    target: Floats | Integers
    """The target is [rows] numbers or class indices (1 is positive), or [rows, labels] of 0 and 1."""
    weights: Floats | None = None
    """The [rows] sample weights are not negative."""
    folds: Integers | None = None
    """Each of the [rows] names the fold that holds it out, counting from 0."""
    basis: csr_array | None = None
    """The [rows, basis terms] values are not negative, and are never centred or scaled."""


class BlockSource(Protocol):
    def map(self, function: Callable[[Block], T]) -> Iterable[T]:
        """One pass gives a picklable function's result for each block, in order, as lazily as it can."""


@dataclass(frozen=True)
class InMemory:
    blocks: Sequence[Block]

    def map(self, function: Callable[[Block], T]) -> Iterable[T]:
        return map(function, self.blocks)
