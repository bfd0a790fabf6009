"""One encoder turns cells into terms, for training, requests and batches alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Flags, Floats, Integers, side_by_side
from models.features import AnyFeature
from models.features.axis import Spline, spline_size
from models.features.base import Factor
from models.features.category import Category
from models.features.columns import Column, as_list
from models.features.number import HIGHEST_POWER, TRANSFORMS, Number
from models.features.products import Multiplier, Product
from models.features.splines import SplineBasis
from models.features.text import USUAL_TOKENS, Text
from models.validation import require, require_names

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Texts: TypeAlias = Mapping[int, Sequence[object]]
"""The text input at each position has a value for each row."""


class Terms(NamedTuple):
    dense: Floats
    """The [rows, dense terms] values are in the user's units."""
    codes: Integers
    """The [rows, categories] codes stand for the levels' terms, which are never one-hot encoded."""
    basis: "csr_array | None" = None
    """The [rows, basis terms] values are mostly 0."""


@dataclass(frozen=True)
class Encoder:
    """Terms come in three runs.

    The *dense* terms are each number that has no curve, each product, and each gap. The *basis* terms are
    those of each spline, and then each token of each text. Last comes every level of each category.
    """

    inputs: tuple[AnyFeature, ...]
    products: tuple[Product, ...] = ()
    gaps: tuple[int, ...] = ()
    """The numbers at these positions have a term that is 1 where they are missing."""
    splines: tuple[Spline, ...] = ()

    def encode(self, cells: Floats, complete: bool = False, texts: Texts | None = None) -> Terms:
        """A caller that knows the [rows, inputs] cells to be `complete` saves the search for missing ones."""
        missing = None
        if not complete and (found := np.isnan(cells)).any():
            missing = found
            cells = np.where(missing, self.fills, cells)
        if len(self.numbers) < len(self.inputs):
            numbers = _pick(cells, self._number_positions)
            codes = _pick(cells, self._category_positions).astype(np.int32)
        else:
            numbers = cells
            codes = np.empty((len(cells), 0), np.int32)
        dense = self._dense_values(numbers, codes)
        if self.gaps:
            gaps = np.zeros((len(cells), len(self.gaps))) if missing is None else missing[:, self.gaps]
            dense = np.concatenate((dense, gaps), axis=1)
        return Terms(dense, codes, self._basis(cells, missing, texts or {}) if self.basis_sizes else None)

    def encode_columns(self, columns: Mapping[str, Column], rows: int) -> Terms:
        """This is `encode` for training rows. The numbers are laid out first, so no copy need pick them."""
        if self.gaps or self.basis_sizes:
            cells = np.array([feature.read_column(columns[feature.name]) for feature in self.inputs]).T
            return self.encode(
                cells, texts={at: as_list(columns[text.name]) for at, text in self.texts.items()}
            )
        numbers = np.empty((rows, len(self.numbers)), order="F")
        codes = np.empty((rows, len(self.categories)), np.int32, order="F")
        features: list[AnyFeature] = [*self.numbers.values(), *self.categories.values()]
        for feature, encoded in zip(features, (*numbers.T, *codes.T), strict=True):
            cells = feature.read_column(columns[feature.name])
            encoded[:] = np.where(np.isnan(cells), feature.fill, cells) if feature.had_missing else cells
        return Terms(self._dense_values(numbers, codes), codes)

    def _dense_values(self, numbers: Floats, codes: Integers) -> Floats:
        if self._transforms:
            numbers = numbers.copy("K")
            for transform, columns in self._transforms.items():
                numbers[:, columns] = transform(_pick(numbers, columns))
        return self._multiplier.multiply(numbers, codes) if self.products else numbers

    def _basis(self, cells: Floats, missing: Flags | None, texts: Texts) -> "csr_array":
        """Without its values, a text counts as empty."""
        parts = [(self.spline_basis.evaluate(cells, missing), self.spline_terms)] if self.splines else []
        for at, text in self.texts.items():
            parts.append((text.tf_idf(texts.get(at) or [None] * len(cells)), len(text.vocabulary)))
        return side_by_side(parts)

    @cached_property
    def numbers(self) -> dict[int, Number]:
        """These numbers are terms by themselves."""
        curved = {spline[0].input for spline in self.splines if len(spline) == 1}
        return {
            at: each for at, each in enumerate(self.inputs) if isinstance(each, Number) and at not in curved
        }

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {at: feature for at, feature in enumerate(self.inputs) if isinstance(feature, Category)}

    @cached_property
    def texts(self) -> dict[int, Text]:
        return {at: feature for at, feature in enumerate(self.inputs) if isinstance(feature, Text)}

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(category.levels) for category in self.categories.values())

    @cached_property
    def fills(self) -> Floats:
        """Each input has a cell that stands in for a missing one."""
        return np.array([feature.fill for feature in self.inputs], float)

    @cached_property
    def dense_terms(self) -> tuple[Product, ...]:
        return (*self._powers_and_products, *((Factor(at, missing=True),) for at in self.gaps))

    @cached_property
    def basis_sizes(self) -> tuple[int, ...]:
        """Each spline has this many terms, and then each text."""
        return (*map(spline_size, self.splines), *(len(text.vocabulary) for text in self.texts.values()))

    @cached_property
    def spline_terms(self) -> int:
        return sum(self.basis_sizes[: len(self.splines)])

    @cached_property
    def spline_basis(self) -> SplineBasis:
        return SplineBasis(self.splines, self.inputs)

    @cached_property
    def basis_entries(self) -> int:
        """A row has about this many entries in the basis."""
        return (self.spline_basis.entries_per_row if self.splines else 0) + USUAL_TOKENS * len(self.texts)

    @property
    def first_level(self) -> int:
        """The terms before this one are dense or of the basis."""
        return len(self.dense_terms) + sum(self.basis_sizes)

    @property
    def width(self) -> int:
        """The terms are counted without being listed."""
        return self.first_level + sum(self.level_counts)

    @cached_property
    def components(self) -> tuple[tuple[int, ...], ...]:
        """A component is a dense term, a spline, a text or a category. Each lists its inputs."""
        dense = (tuple(factor.input for factor in term) for term in self.dense_terms)
        splines = (tuple(axis.input for axis in spline) for spline in self.splines)
        return (*dense, *splines, *((at,) for at in (*self.texts, *self.categories)))

    @cached_property
    def component_of_term(self) -> Integers:
        sizes = [*[1] * len(self.dense_terms), *self.basis_sizes, *self.level_counts]
        return np.arange(len(sizes)).repeat(sizes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each term has a name such as "age", "log(income)^2", "hour(sent)=9" or "plan=basic"."""
        dense = ("*".join(map(self._factor_name, term)) for term in self.dense_terms)
        grids = (
            product(*(axis.term_names(self.inputs[axis.input]) for axis in each)) for each in self.splines
        )
        splines = ("*".join(cell) for grid in grids for cell in grid)
        tokens = (f"{text.name}:{token}" for text in self.texts.values() for token in text.vocabulary)
        levels = (each.level_name(level) for each in self.categories.values() for level in each.levels)
        return (*dense, *splines, *tokens, *levels)

    @cached_property
    def indicators(self) -> tuple[int, ...]:
        """These dense terms are 0 or 1, because all their factors are booleans, levels or gaps."""
        continuous = {at for at, feature in enumerate(self.inputs) if feature.is_continuous}
        terms = enumerate(self.dense_terms)
        return tuple(at for at, term in terms if all(f.missing or f.input not in continuous for f in term))

    def validate(self) -> None:
        """An imported encoder is refused unless training could have made it."""
        require_names("input", [feature.name for feature in self.inputs])
        for feature in self.inputs:
            feature.validate()
        for spline in self.splines:
            require(1 <= len(spline) <= 2, "A spline has one axis or two.")
            for axis in spline:
                axis.validate(self.inputs)
        for at, term in enumerate(self.products):
            valid = 1 <= len(term) <= HIGHEST_POWER and all(map(self._has_factor, term))
            require(valid, f"Product {at} is not made of powers of the numbers and levels of the categories.")
        require_names("gap", self.gaps)
        require(
            set(self.gaps) <= self.numbers.keys(), "Only a number that has no curve can be among the gaps."
        )
        unread = set(range(len(self.inputs))).difference(*self.components)
        require(not unread, "Every input needs a term, so a date needs a spline.")

    def _has_factor(self, factor: Factor) -> bool:
        is_multiplied = factor.input in self.numbers or factor.input in self.categories
        return is_multiplied and self.inputs[factor.input].has_factor(factor)

    def _factor_name(self, factor: Factor) -> str:
        return self.inputs[factor.input].factor_name(factor)

    @cached_property
    def _powers_and_products(self) -> tuple[Product, ...]:
        own = ((factor,) for at, number in self.numbers.items() for factor in number.factors(at))
        return (*own, *self.products)

    @cached_property
    def _multiplier(self) -> Multiplier:
        return Multiplier(self._powers_and_products, self.numbers, self.categories)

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
