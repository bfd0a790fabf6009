"""One encoder turns cells into terms, for training, requests and batches alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Floats, Integers
from models.features import AnyFeature
from models.features.base import Factor
from models.features.category import Category
from models.features.columns import Column
from models.features.number import HIGHEST_POWER, TRANSFORMS, Number
from models.features.products import Multiplier, Product
from models.validation import require, require_names


@dataclass(frozen=True)
class Encoder:
    """Terms come in this order: each number, each product, and then every level of each category.

    The numbers and products are the *dense* terms. Levels stay integer codes, and are never one-hot encoded.
    """

    inputs: tuple[AnyFeature, ...]
    products: tuple[Product, ...] = ()

    def encode(self, cells: Floats, complete: bool = False) -> tuple[Floats, Integers]:
        """The [rows, inputs] cells give the dense terms, in the user's units, and the categories' codes.

        A caller that knows the cells to be `complete` saves the search for missing ones.
        """
        if not complete and (missing := np.isnan(cells)).any():
            cells = np.where(missing, self.fills, cells)
        if self.categories:
            numbers = _pick(cells, self._number_positions)
            codes = _pick(cells, self._category_positions).astype(np.int32)
        else:
            numbers = cells
            codes = np.empty((len(cells), 0), np.int32)
        return self._dense_values(numbers, codes), codes

    def encode_columns(self, columns: Mapping[str, Column], rows: int) -> tuple[Floats, Integers]:
        """This is `encode` for training rows. It goes a column at a time, to save copies of a large block."""
        numbers = np.empty((rows, len(self.numbers)), order="F")
        codes = np.empty((rows, len(self.categories)), np.int32, order="F")
        features: list[AnyFeature] = [*self.numbers.values(), *self.categories.values()]
        for feature, encoded in zip(features, (*numbers.T, *codes.T), strict=True):
            cells = feature.read_column(columns[feature.name])
            encoded[:] = np.where(np.isnan(cells), feature.fill, cells) if feature.had_missing else cells
        return self._dense_values(numbers, codes), codes

    def _dense_values(self, numbers: Floats, codes: Integers) -> Floats:
        if self._transforms:
            numbers = numbers.copy("K")
            for transform, columns in self._transforms.items():
                numbers[:, columns] = transform(_pick(numbers, columns))
        return self._multiplier.multiply(numbers, codes) if self.products else numbers

    @cached_property
    def numbers(self) -> dict[int, Number]:
        return {at: feature for at, feature in enumerate(self.inputs) if isinstance(feature, Number)}

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {at: feature for at, feature in enumerate(self.inputs) if isinstance(feature, Category)}

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(category.levels) for category in self.categories.values())

    @cached_property
    def fills(self) -> Floats:
        """Each input has a cell that stands in for a missing one."""
        return np.array([feature.fill for feature in self.inputs], float)

    @cached_property
    def dense_terms(self) -> tuple[Product, ...]:
        own = ((factor,) for at, number in self.numbers.items() for factor in number.factors(at))
        return (*own, *self.products)

    @cached_property
    def terms(self) -> tuple[Product, ...]:
        levels = ((factor,) for at, category in self.categories.items() for factor in category.factors(at))
        return (*self.dense_terms, *levels)

    @property
    def width(self) -> int:
        """The terms are counted without being listed."""
        return len(self.dense_terms) + sum(self.level_counts)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each term has a name such as "age", "log(income)^2" or "plan=basic"."""
        dense = ("*".join(map(self._factor_name, term)) for term in self.dense_terms)
        levels = (each.level_name(level) for each in self.categories.values() for level in each.levels)
        return (*dense, *levels)

    @cached_property
    def indicators(self) -> tuple[int, ...]:
        """These dense terms are 0 or 1, because all their factors are booleans or levels."""
        continuous = {at for at, feature in enumerate(self.inputs) if feature.is_continuous}
        terms = enumerate(self.dense_terms)
        return tuple(at for at, term in terms if continuous.isdisjoint(factor.input for factor in term))

    def validate(self) -> None:
        """An imported encoder is refused unless training could have made it."""
        require_names("input", [feature.name for feature in self.inputs])
        for feature in self.inputs:
            feature.validate()
        for at, product in enumerate(self.products):
            valid = 1 <= len(product) <= HIGHEST_POWER and all(map(self._has_factor, product))
            require(valid, f"Product {at} is not made of powers of the numbers and levels of the categories.")

    def _has_factor(self, factor: Factor) -> bool:
        return 0 <= factor.input < len(self.inputs) and self.inputs[factor.input].has_factor(factor)

    def _factor_name(self, factor: Factor) -> str:
        return self.inputs[factor.input].factor_name(factor)

    @cached_property
    def _multiplier(self) -> Multiplier:
        return Multiplier(self.dense_terms, self.numbers, self.categories)

    @cached_property
    def _transforms(self) -> dict[np.ufunc, Integers]:
        """Each transform in use applies to these columns of the numbers."""
        asked = np.array([number.transform for number in self.numbers.values()], object)
        used = {name: forms.function for name, forms in TRANSFORMS.items() if name in asked}
        return {function: np.flatnonzero(asked == name) for name, function in used.items()}

    @cached_property
    def _number_positions(self) -> Integers:
        return np.array(list(self.numbers), dtype=np.intp)

    @cached_property
    def _category_positions(self) -> Integers:
        return np.array(list(self.categories), dtype=np.intp)


def _pick(cells: Floats, positions: Integers) -> Floats:
    """`take` is the quicker for a request's rows, but would copy a column-major table whole."""
    return cells.take(positions, axis=1) if cells.flags.c_contiguous else cells[:, positions]
