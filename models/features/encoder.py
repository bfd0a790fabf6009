"""From cells to terms: the one encoder behind training, prediction and batch scoring.

Cells are a [rows, inputs] matrix. A number is itself, a category is the index of its level (one past the
last for a level never seen), and NaN is a missing value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Floats, Integers
from models.features.inputs import Category, Input, Number
from models.features.products import Factor, Multiplier, Product

_TRANSFORMS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}


@dataclass(frozen=True)
class Encoder:
    """Terms come in this order: each number, each product, then every level of each category."""

    inputs: tuple[Input, ...]
    products: tuple[Product, ...] = ()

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
            for transform, columns in self._transforms.items():
                numbers[:, columns] = transform(_pick(numbers, columns))
        return self._multiplier.multiply(numbers, codes) if self.products else numbers

    @cached_property
    def numbers(self) -> dict[int, Number]:
        return {at: input for at, input in enumerate(self.inputs) if isinstance(input, Number)}

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {at: input for at, input in enumerate(self.inputs) if isinstance(input, Category)}

    @cached_property
    def fills(self) -> Floats:
        """The cell that takes the place of a missing one, for each input."""
        fills = (i.mean if isinstance(i, Number) else (*i.levels, None).index(None) for i in self.inputs)
        return np.fromiter(fills, np.float64)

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
    def names(self) -> tuple[str, ...]:
        """How each term is spelt."""
        levels = (_spell_level(each, level) for each in self.categories.values() for level in each.levels)
        return (*("*".join(map(self._spell_factor, term)) for term in self.dense_terms), *levels)

    @cached_property
    def indicators(self) -> tuple[int, ...]:
        """The dense terms that are 0 or 1: all their factors are booleans or levels."""
        amounts = {at for at, number in self.numbers.items() if number.type == "number"}
        terms = enumerate(self.dense_terms)
        return tuple(at for at, term in terms if amounts.isdisjoint(factor.input for factor in term))

    def _spell_factor(self, factor: Factor) -> str:
        input = self.inputs[factor.input]
        if isinstance(input, Category):
            return _spell_level(input, input.levels[factor.level or 0])
        name = f"{input.transform}({input.name})" if input.transform else input.name
        return name if factor.power == 1 else f"{name}^{factor.power}"

    @cached_property
    def _multiplier(self) -> Multiplier:
        return Multiplier(self.dense_terms, self.numbers, self.categories)

    @cached_property
    def _transforms(self) -> dict[np.ufunc, Integers]:
        """The columns of the numbers that take each."""
        asked = np.array([number.transform for number in self.numbers.values()], object)
        return {each: np.flatnonzero(asked == name) for name, each in _TRANSFORMS.items() if name in asked}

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
