"""From cells to terms: the one encoder behind training, prediction and batch scoring.

Cells are a [rows, inputs] matrix. A number is itself, a category is the index of its level (one past the
last for a level never seen), and NaN is a missing value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.inputs import Category, Input, Number

_TRANSFORMS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}


@dataclass(frozen=True)
class Factor:
    """A power of the number at position `input`, or the indicator of one level of the category there."""

    input: int
    power: int = 1
    level: int | None = None


Product: TypeAlias = tuple[Factor, ...]


@dataclass(frozen=True)
class Encoder:
    """Terms come in this order: each number, each product, then every level of each category."""

    inputs: tuple[Input, ...]
    products: tuple[Product, ...] = ()

    @cached_property
    def numbers(self) -> dict[int, Number]:
        return {at: input for at, input in enumerate(self.inputs) if isinstance(input, Number)}

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {at: input for at, input in enumerate(self.inputs) if isinstance(input, Category)}

    @cached_property
    def dense_terms(self) -> tuple[Product, ...]:
        return (*((Factor(at),) for at in self.numbers), *self.products)

    @cached_property
    def terms(self) -> tuple[Product, ...]:
        levels = (
            (Factor(at, level=level),)
            for at, category in self.categories.items()
            for level in range(len(category.levels))
        )
        return (*self.dense_terms, *levels)

    @property
    def width(self) -> int:
        """How many terms there are, without making them."""
        return len(self.dense_terms) + sum(len(category.levels) for category in self.categories.values())

    @cached_property
    def indicators(self) -> tuple[int, ...]:
        """The dense terms that are 0 or 1, as no plain number is among their factors."""
        plain = {at for at, number in self.numbers.items() if number.type == "number"}
        return tuple(
            at for at, term in enumerate(self.dense_terms) if all(f.input not in plain for f in term)
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        """How each term is spelt."""
        levels = (_spell_level(each, level) for each in self.categories.values() for level in each.levels)
        return (*("*".join(map(self._spell_factor, term)) for term in self.dense_terms), *levels)

    def encode(self, cells: Floats, complete: bool = False) -> tuple[Floats, Integers]:
        """The dense terms in the user's units, and the categories' codes, which never become one-hot.

        Cells known to be `complete` are not searched for gaps.
        """
        if not complete and (missing := np.isnan(cells)).any():
            cells = np.where(missing, self.fills, cells)
        numbers, codes = cells, np.empty((len(cells), 0), np.int32)
        if self.categories:
            numbers = _pick(cells, self._number_positions)
            codes = _pick(cells, self._category_positions).astype(np.int32)
        return self.expand(numbers, codes), codes

    def expand(self, numbers: Floats, codes: Integers) -> Floats:
        """The dense terms of rows without gaps: the numbers transformed, and then their products."""
        if self._transforms:
            numbers = numbers.copy("K")
            for at, transform in self._transforms:
                numbers[:, at] = transform(numbers[:, at])
        return self._with_products(numbers, codes) if self.products else numbers

    @cached_property
    def fills(self) -> Floats:
        """The cell that takes the place of a missing one, for each input."""
        return np.array(
            [
                input.mean if isinstance(input, Number) else (*input.levels, None).index(None)
                for input in self.inputs
            ],
            dtype=float,
        )

    def _with_products(self, numbers: Floats, codes: Integers) -> Floats:
        factors, places = self._factor_table
        values = np.ones((len(factors) + 1, len(numbers)))
        for value, factor in zip(values, factors, strict=False):
            value[:] = self._evaluate(factor, numbers, codes)
        dense = np.empty((len(self.dense_terms), len(numbers)))
        dense[: len(self.numbers)] = numbers.T
        products = values.take(places[0], axis=0, out=dense[len(self.numbers) :], mode="wrap")
        for place in places[1:]:
            products *= values[place]
        return dense.T

    def _evaluate(self, factor: Factor, numbers: Floats, codes: Integers) -> Floats:
        if factor.level is None:
            return numbers[:, self._columns[factor.input]] ** factor.power
        column = codes[:, self._columns[factor.input]]
        shares = self.categories[factor.input].shares
        return np.where(column == len(shares), shares[factor.level], column == factor.level)

    def _spell_factor(self, factor: Factor) -> str:
        input = self.inputs[factor.input]
        if isinstance(input, Category):
            return _spell_level(input, input.levels[factor.level or 0])
        name = f"{input.transform}({input.name})" if input.transform else input.name
        return name if factor.power == 1 else f"{name}^{factor.power}"

    @cached_property
    def _factor_table(self) -> tuple[list[Factor], Integers]:
        """Each distinct factor, and every product's first, second, … of them (-1, a row of ones, if none)."""
        factors: dict[Factor, int] = {}
        places = np.full((max(map(len, self.products)), len(self.products)), -1)
        for term, product in enumerate(self.products):
            for place, factor in enumerate(product):
                places[place, term] = factors.setdefault(factor, len(factors))
        return list(factors), places

    @cached_property
    def _columns(self) -> dict[int, int]:
        """Where each input is among the numbers, or among the categories."""
        return {at: column for inputs in (self.numbers, self.categories) for column, at in enumerate(inputs)}

    @cached_property
    def _transforms(self) -> list[tuple[int, np.ufunc]]:
        return [
            (self._columns[at], _TRANSFORMS[n.transform]) for at, n in self.numbers.items() if n.transform
        ]

    @cached_property
    def _number_positions(self) -> Integers:
        return np.array(list(self.numbers), dtype=np.intp)

    @cached_property
    def _category_positions(self) -> Integers:
        return np.array(list(self.categories), dtype=np.intp)


def _spell_level(category: Category, level: str | None) -> str:
    return f"{category.name}={'(missing)' if level is None else level}"


def _pick(cells: Floats, positions: Integers) -> Floats:
    """`take` is the quicker for a request's rows, but would copy a column-major table whole."""
    return cells.take(positions, axis=1) if cells.flags.c_contiguous else cells[:, positions]
