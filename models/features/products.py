"""The powers and products that a degree and some interactions stand for, and working them out."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations_with_replacement, groupby, product, zip_longest
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.features.inputs import Category, Input, Number

_CACHED_CELLS = 2**14


@dataclass(frozen=True)
class Factor:
    """A power of the number at position `input`, or the indicator of one level of the category there."""

    input: int
    power: int = 1
    level: int | None = None


Product: TypeAlias = tuple[Factor, ...]


def polynomial_terms(numbers: int, degree: int) -> int:
    """How many there are, the numbers themselves included, without making them."""
    return math.comb(numbers + degree, degree) - 1


def products(
    inputs: Sequence[Input], degree: int, interactions: Sequence[Sequence[str]], bases: Mapping[str, int]
) -> tuple[Product, ...]:
    """An interaction with a category has a term for each level but the one in `bases`, if any."""
    positions = {input.name: at for at, input in enumerate(inputs)}
    numbers = [at for at, input in enumerate(inputs) if input.type == "number"]
    groups = [
        group for size in range(2, degree + 1) for group in combinations_with_replacement(numbers, size)
    ]
    groups += [tuple(positions[name] for name in names) for names in interactions]
    terms: dict[frozenset[Factor], Product] = {}
    for group in groups:
        for term in product(
            *(_factors(inputs[at], at, power, bases) for at, power in Counter(group).items())
        ):
            terms.setdefault(frozenset(term), term)
    return tuple(terms.values())


class Multiplier:
    """Works out each distinct factor once, in one array step for each power and one for all levels."""

    def __init__(
        self, terms: Sequence[Product], numbers: Iterable[int], categories: Mapping[int, Category]
    ) -> None:
        column = {at: place for inputs in (numbers, categories) for place, at in enumerate(inputs)}
        factors = dict.fromkeys(chain.from_iterable(terms))
        powers = sorted((f for f in factors if f.level is None), key=lambda f: f.power)
        levels = [f for f in factors if f.level is not None]
        self._powers = {
            power: np.array([column[f.input] for f in group])
            for power, group in groupby(powers, lambda f: f.power)
        }
        self._categories = np.array([column[f.input] for f in levels], np.intp)
        self._levels = np.array([[f.level] for f in levels])
        self._unseen = np.array([[len(categories[f.input].levels)] for f in levels])
        self._shares = np.array([[categories[f.input].shares[f.level or 0]] for f in levels])
        # Every term's first factor, then every term's second, and so on. One that has run out takes ones.
        row = {factor: at for at, factor in enumerate((None, *powers, *levels))}
        self._places = np.array([[row[f] for f in nth] for nth in zip_longest(*terms)])

    def multiply(self, numbers: Floats, codes: Integers) -> Floats:
        """[rows, terms]. A level never seen is each known level by its share."""
        parts = [np.ones((1, len(numbers)))]
        parts += [numbers.T.take(columns, axis=0) ** power for power, columns in self._powers.items()]
        if self._categories.size:
            found = codes.T.take(self._categories, axis=0)
            parts.append(np.where(found == self._unseen, self._shares, found == self._levels))
        factors = np.concatenate(parts)
        terms, step = np.empty((self._places.shape[1], len(numbers))), 1 + _CACHED_CELLS // (1 + len(numbers))
        for start in range(0, len(terms), step):
            some = slice(start, start + step)
            np.multiply.reduce(factors.take(self._places[:, some], axis=0), out=terms[some])
        return terms.T


def _factors(input: Input, at: int, power: int, bases: Mapping[str, int]) -> list[Factor]:
    if isinstance(input, Number):
        return [Factor(at, power)]
    return [Factor(at, level=level) for level in range(len(input.levels)) if level != bases.get(input.name)]
