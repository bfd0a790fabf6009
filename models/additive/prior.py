"""A quadratic penalty is a Gaussian prior. This module says which weights share a variance.

The fit works on *coordinates*: the weights of each spline's shapes, and the weights of all other terms as
they are. The coordinates are independent, so the penalty is a ridge with a strength for each.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array

from models.additive import shapes
from models.additive.knots import most_knots
from models.arrays import Floats, Integers
from models.features.axis import Axis, Spline
from models.features.base import Factor
from models.features.encoder import Encoder
from models.features.number import TRANSFORMS, Transform
from models.fitting.solvers.cholesky import TINY

Role: TypeAlias = Literal["fixed", "line", "steps", "gap", "pair", "faint pair", "levels", "tokens"]

_SHAPES = 16
_DETAILED_SHAPES = 72
_DETAILED_PAIRS = 10
"""A pair keeps only its smoothest shapes, as the others would shrink to nothing. The first few keep more."""
_MOST_LEVELS_IN_CORE = 600
_MOST_LINES_IN_CORE = 1500
"""The Hessian is written out for this many levels and straight lines. The rest have only its diagonal."""


@dataclass(frozen=True)
class Group:
    """The coordinates of a group share a variance. That of the role "fixed" is infinite."""

    role: Role
    size: int
    sign: int = 0
    """Every coordinate is 0 or has this sign, if it is not 0."""


@dataclass(frozen=True)
class Piece:
    """A run of θ's columns is made from the coordinates of some groups."""

    key: Hashable
    """The same piece has the same key in a model with more pairs."""
    first_column: int
    groups: tuple[Group, ...]
    shapes: Floats | None = None
    """The shapes are [columns, coordinates]. Without any, each column is a coordinate."""
    in_core: bool = True

    @property
    def size(self) -> int:
        return sum(group.size for group in self.groups)

    @property
    def columns(self) -> Integers:
        return self.first_column + np.arange(self.size if self.shapes is None else len(self.shapes))


@dataclass(frozen=True)
class Prior:
    pieces: tuple[Piece, ...]
    """The *core* comes first: the coordinates whose Hessian is written out."""

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        averages: Floats,
        offset: int | None,
        signs: Mapping[int, int],
        transforms: Mapping[int, Transform],
        faint: Collection[Spline] = (),
    ) -> "Prior":
        """`averages` are the terms' means. The `signs` and `transforms` are keyed by an input's position.

        The pairs must come in order of importance, with the `faint` ones last.
        """
        lines = tuple(
            _dense(factor, at == offset, signs) for at, (factor, *_) in enumerate(encoder.dense_terms)
        )
        pieces = [
            Piece("intercept", 0, (Group("fixed", 1),)),
            Piece("dense", 1, lines, in_core=len(lines) <= _MOST_LINES_IN_CORE),
        ]
        detailed = [spline for spline in encoder.splines if len(spline) == 2][:_DETAILED_PAIRS]
        starts = iter(np.cumsum([len(lines), *encoder.basis_sizes, *encoder.level_counts]).tolist())
        for spline, size in zip(encoder.splines, encoder.basis_sizes, strict=False):
            start = next(starts)
            shares = averages[start : start + size]
            if len(spline) == 1:
                groups, matrices = zip(*_curve(spline[0], shares, signs, transforms), strict=True)
                pieces.append(Piece(spline, 1 + start, groups, np.hstack(matrices)))
            else:
                is_detailed = spline in detailed and spline not in faint
                matrix = _pair(encoder, spline, shares)[:, : _DETAILED_SHAPES if is_detailed else _SHAPES]
                group = Group("faint pair" if spline in faint else "pair", matrix.shape[1])
                pieces.append(Piece(spline, 1 + start, (group,), matrix))
        for at, text in encoder.texts.items():
            pieces.append(
                Piece(at, 1 + next(starts), (Group("tokens", len(text.vocabulary)),), in_core=False)
            )
        counts = np.sort(encoder.level_counts)
        too_many = counts[counts.cumsum() > _MOST_LEVELS_IN_CORE].min(initial=_MOST_LEVELS_IN_CORE + 1)
        for at, count in zip(encoder.categories, encoder.level_counts, strict=True):
            pieces.append(Piece(at, 1 + next(starts), (Group("levels", count),), in_core=count < too_many))
        return cls(tuple(sorted(pieces, key=lambda piece: not piece.in_core)))

    @cached_property
    def groups(self) -> list[Group]:
        return [group for piece in self.pieces for group in piece.groups]

    @cached_property
    def places(self) -> dict[Hashable, slice]:
        """Each piece has these coordinates."""
        edges = pairwise(np.cumsum([0, *(piece.size for piece in self.pieces)]).tolist())
        return {piece.key: slice(*ends) for piece, ends in zip(self.pieces, edges, strict=True)}

    @cached_property
    def core(self) -> Sequence[Piece]:
        return [piece for piece in self.pieces if piece.in_core]

    @cached_property
    def core_size(self) -> int:
        return sum(piece.size for piece in self.core)

    @cached_property
    def mixing(self) -> csr_array:
        """This [width, coordinates] matrix turns coordinates into θ."""
        blocks = [eye_array(piece.size) if piece.shapes is None else piece.shapes for piece in self.pieces]
        columns = np.concatenate([piece.columns for piece in self.pieces])
        return csr_array(block_diag(blocks, format="csr"))[np.argsort(columns)]

    def support(self, shares: Floats) -> Floats:
        """Each coordinate rests on about this share of the rows, given the share that each column has.

        This is Kish's effective sample size, with each row weighted by the square of its value of the shape.
        """
        return np.asarray((shares @ self.mixing.power(2)) ** 2 / (shares @ self.mixing.power(4) + TINY))

    def by_coordinate(self, by_group: Sequence[object]) -> np.ndarray:
        return np.repeat(np.array(by_group), [group.size for group in self.groups])


def largest_core(numbers: int, dates: int, levels: int, pairs: int) -> int:
    """A model of so many of each has at most about this many coordinates in its core."""
    of_pairs = _SHAPES * pairs + _DETAILED_SHAPES * min(pairs, _DETAILED_PAIRS)
    return (
        most_knots(numbers, dates)
        + min(numbers, _MOST_LINES_IN_CORE)
        + min(levels, _MOST_LEVELS_IN_CORE)
        + of_pairs
    )


def _dense(factor: Factor, is_offset: bool, signs: Mapping[int, int]) -> Group:
    if is_offset:
        return Group("fixed", 1)
    return Group("gap", 1) if factor.missing else Group("line", 1, signs.get(factor.input, 0))


def _curve(
    axis: Axis, shares: Floats, signs: Mapping[int, int], transforms: Mapping[int, Transform]
) -> Iterator[tuple[Group, Floats]]:
    """A curve is a straight line with steps. Where the steps do not help, they shrink away."""
    sign = signs.get(axis.input, 0)
    knots = np.array(axis.knots)
    heights = TRANSFORMS[transforms[axis.input]].function(knots) if axis.input in transforms else knots
    yield Group("line", 1, sign), shapes.line(heights, shares)
    if len(knots) > 2:
        yield Group("steps", len(knots) - 1, sign), shapes.steps(len(knots), shares)
    if axis.has_rest:
        yield Group("gap", 1), shapes.gap(shares)


def _pair(encoder: Encoder, spline: Spline, shares: Floats) -> Floats:
    """A pair's shapes are products of its axes' shapes, with the smoothest first."""
    grid = shares.reshape([axis.size for axis in spline])
    (first, first_deviations), (second, second_deviations) = (
        shapes.principal(axis, not encoder.inputs[axis.input].has_levels, margin)
        for axis, margin in zip(spline, (grid.sum(axis=1), grid.sum(axis=0)), strict=True)
    )
    kept = np.argsort(-np.kron(first_deviations, second_deviations), kind="stable")
    return np.asarray(np.kron(first, second)[:, kept], float)
