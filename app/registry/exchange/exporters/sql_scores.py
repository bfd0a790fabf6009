"""A model's linear scores are written in SQL, from the columns of a table that is called `t`."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from models.arrays import Floats
from models.features.axis import CYCLES, Axis, Spline
from models.features.base import Factor
from models.features.sql_reading import gap
from models.model import Model
from models.scoring import OnMissing
from models.sql import as_number, case, identifier, literal, lookup, total

Expressions: TypeAlias = dict[str, str]
"""Each name of a result column maps to its SQL."""

_MOST_COLUMNS = 1200
"""PostgreSQL allows 1,664 in a SELECT, and the table has more than the model's inputs."""


class ScoreWriter:
    def __init__(self, model: Model, on_missing: OnMissing) -> None:
        encoder = model.encoder
        outputs = len(model.intercept)
        self._model = model
        self._room = _MOST_COLUMNS - len(encoder.inputs) - 2 * outputs
        self.steps: list[Expressions] = [{}, {}]
        """The scores need these working columns, of which the later may use the earlier."""
        # Without the table's alias, SQLite would take a name that is not in the table for a string.
        self._columns = [f"t.{identifier(input.name)}" for input in encoder.inputs]
        self._cells = [
            input.cell_sql(column, input.had_missing or on_missing == "impute")
            for input, column in zip(encoder.inputs, self._columns, strict=True)
        ]
        axes = [axis for spline in encoder.splines for axis in spline]
        uses = Counter(factor.input for product in encoder.products for factor in product)
        uses.update(axis.input for axis in axes for _ in axis.knots)
        uses.update(range(len(self._cells)) if outputs > 1 else ())
        for at, _ in uses.most_common():
            self._cells[at] = self._shared(0, f"linserve_cell_{at}", self._cells[at])
        gapped = {*encoder.gaps, *(axis.input for axis in axes if axis.has_rest)} - encoder.categories.keys()
        self._gaps = {
            at: self._shared(0, f"linserve_gap_{at}", gap(self._columns[at], encoder.inputs[at].spelling))
            for at in sorted(gapped)
        }
        self._parts = {
            (at, part): self._shared(1, f"linserve_{part}_{at}", CYCLES[part].sql(self._cells[at]))
            for at, part in dict.fromkeys((axis.input, axis.part) for axis in axes if axis.part)
        }

    def score(self, output: int) -> str:
        intercept = literal(self._model.intercept[output])
        return as_number(
            total([intercept, *self._dense(output), *self._splines(output), *self._levels(output)])
        )

    def _shared(self, step: int, name: str, expression: str) -> str:
        """An expression that is used again and again becomes a column, as far as there is room."""
        if self._room <= 0:
            return f"({expression})"
        self._room -= 1
        self.steps[step][name] = expression
        return name

    def _dense(self, output: int) -> Iterator[str]:
        model = self._model
        coefficients = model.dense_coefficients[output].tolist()
        for term, coefficient, mean in zip(
            model.encoder.dense_terms, coefficients, model.scaler.mean, strict=True
        ):
            # Centring before multiplying keeps the digits of a number far from zero, such as a time.
            yield f"{literal(coefficient)} * ({' * '.join(map(self._factor, term))} - {literal(mean)})"

    def _factor(self, factor: Factor) -> str:
        if factor.missing:
            return case("", {self._gaps[factor.input]: "1.0"}, "0.0")
        return self._model.encoder.inputs[factor.input].factor_sql(factor, self._cells[factor.input])

    def _splines(self, output: int) -> Iterator[str]:
        encoder = self._model.encoder
        heights = np.split(self._model.basis_weights[:, output], np.cumsum(encoder.basis_sizes))
        return map(self._spline, encoder.splines, heights)

    def _spline(self, spline: Spline, heights: Floats) -> str:
        """A pair interpolates along its first axis between curves along its second."""
        if not spline:
            return literal(heights.item())
        axis = spline[0]
        inner = [self._spline(spline[1:], each) for each in heights.reshape(axis.size, -1)]
        feature = self._model.encoder.inputs[axis.input]
        return axis.sql(feature, self._position(axis), self._gaps.get(axis.input, ""), inner)

    def _position(self, axis: Axis) -> str:
        return self._parts[axis.input, axis.part] if axis.part else self._cells[axis.input]

    def _levels(self, output: int) -> Iterator[str]:
        model = self._model
        for (at, category), start in zip(
            model.encoder.categories.items(), model.level_offsets.tolist(), strict=True
        ):
            by_code = model.level_scores[start : start + category.unseen_code + 1, output].tolist()
            yield lookup(self._cells[at], dict(enumerate(by_code)))
