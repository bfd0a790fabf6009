"""A degree and interactions stand for products of factors. This module lists and computes those terms."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations_with_replacement, groupby, product, zip_longest
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.features import AnyFeature
from models.features.base import Factor
from models.features.category import Category

Product: TypeAlias = tuple[Factor, ...]

_CELLS_IN_CACHE = 2**14
"""Terms are multiplied about this many values at a time, so that their factors stay in the CPU's cache."""


def polynomial_terms(numbers: int, degree: int) -> int:
    """The count includes the numbers themselves, and is found without listing the terms."""
    return math.comb(numbers + degree, degree) - 1


def products(
    features: Sequence[AnyFeature],
    degree: int,
    interactions: Sequence[Sequence[str]],
    reference_levels: Mapping[str, int],
) -> tuple[Product, ...]:
    """An interaction with a category has a term for each level except its reference level, if it has one."""

    def factors(position: int, power: int) -> list[Factor]:
        reference = reference_levels.get(features[position].name)
        offered = features[position].factors(position, power)
        return [factor for factor in offered if reference is None or factor.level != reference]

    positions = {feature.name: at for at, feature in enumerate(features)}
    numbers = [at for at, feature in enumerate(features) if feature.is_continuous]
    groups = [
        group for size in range(2, degree + 1) for group in combinations_with_replacement(numbers, size)
    ]
    groups += [tuple(positions[name] for name in names) for names in interactions]
    terms: dict[frozenset[Factor], Product] = {}
    for group in groups:
        for term in product(*(factors(at, power) for at, power in Counter(group).items())):
            terms.setdefault(frozenset(term), term)
    return tuple(terms.values())


class Multiplier:
    """A multiplier computes each distinct factor once, in one step for each power and one for all levels."""

    def __init__(
        self, terms: Sequence[Product], numbers: Iterable[int], categories: Mapping[int, Category]
    ) -> None:
        column = {at: place for positions in (numbers, categories) for place, at in enumerate(positions)}
        factors = dict.fromkeys(chain.from_iterable(terms))
        powers = sorted((factor for factor in factors if factor.level is None), key=attrgetter("power"))
        indicators = [factor for factor in factors if factor.level is not None]
        self._columns_by_power = {
            power: np.array([column[factor.input] for factor in group])
            for power, group in groupby(powers, attrgetter("power"))
        }
        self._category_columns = np.array([column[factor.input] for factor in indicators], np.intp)
        self._levels = np.array([[factor.level] for factor in indicators])
        self._unseen_codes = np.array([[categories[factor.input].unseen_code] for factor in indicators])
        self._unseen_indicators = np.array(
            [[categories[factor.input].unseen_indicator(factor.level or 0)] for factor in indicators]
        )
        # Line n of the places names every term's nth factor. A term with fewer takes row 0, which is ones.
        row = {factor: at for at, factor in enumerate((None, *powers, *indicators))}
        self._places = np.array([[row[factor] for factor in nth] for nth in zip_longest(*terms)])

    def multiply(self, numbers: Floats, codes: Integers) -> Floats:
        """The result is [rows, terms]."""
        parts = [np.ones((1, len(numbers)))]
        parts += [numbers.T.take(some, axis=0) ** power for power, some in self._columns_by_power.items()]
        if self._category_columns.size:
            found = codes.T.take(self._category_columns, axis=0)
            parts.append(
                np.where(found == self._unseen_codes, self._unseen_indicators, found == self._levels)
            )
        factors = np.concatenate(parts)
        terms = np.empty((self._places.shape[1], len(numbers)))
        step = 1 + _CELLS_IN_CACHE // (1 + len(numbers))
        for start in range(0, len(terms), step):
            batch = slice(start, start + step)
            np.multiply.reduce(factors.take(self._places[:, batch], axis=0), out=terms[batch])
        return terms.T
