"""Fits with fewer rows than columns, where the rows themselves are the smallest summary of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.design import Design
from models.fitting.iterative import Iterative, walk
from models.fitting.method import Method, Outcome
from models.fitting.objective import together
from models.fitting.passes import Chunk
from models.fitting.penalty import rate_of
from models.fitting.problem import Problem, Solution, Split
from models.fitting.quadratic import Wide, minimise


@dataclass(frozen=True)
class _Rows:
    """One split's rows: centred, so that the intercept drops out, and in the penalty's units."""

    kept: Flags
    columns: Integers
    units: Floats
    means: Floats
    shares: Floats
    """Of the total weight, for the rows kept."""
    root: Floats
    """[columns, kept rows], times the square roots of the shares."""

    @classmethod
    def of(cls, problem: Problem, everything: Chunk, split: Split) -> "_Rows":
        kept, columns = split.learns_from[everything.folds], 1 + np.flatnonzero(split.free[:, 1:].any(axis=0))
        shares, units = everything.weights[split.label, kept] / split.weight, split.units[columns]
        root = everything.design.dense.T[columns]
        root = root if kept.all() else root.compress(kept, axis=1)
        means = root @ shares * problem.spec.fit_intercept
        root -= means[:, None]
        root *= np.sqrt(shares)
        root /= units[:, None]
        return cls(kept, columns, units, means, shares, root)

    def decomposed(self) -> tuple[Floats, Floats, Floats]:
        """The singular value decomposition of `root`, without the values that are only rounding."""
        squares, rows = np.linalg.eigh(self.root.T @ self.root)
        if len(squares) > 1 and squares[1] > 1e-6 * squares[-1]:  # Centring accounts for one that vanishes.
            real = squares > 1e-13 * squares[-1]
            sizes = np.sqrt(squares[real])
            return self.root @ (rows[:, real] / sizes), sizes, rows[:, real].T
        columns, sizes, rows = np.linalg.svd(self.root, full_matrices=False)  # Slower, but squares nothing.
        real = sizes > 1e-13 * sizes.max(initial=0.0)
        return columns[:, real], sizes[real], rows[real]


class WideLeastSquares(Method):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.everything = problem, _written_out(problem)

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        return [self._walk(split, split.start, strengths) for split in self.problem.splits]

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem = self.problem
        solutions = [self._walk(*each, [strength])[0] for each in zip(problem.splits, starts, strict=True)]
        columns = tuple((problem.columns[problem.columns > 0] - 1).tolist())
        return Outcome(solutions, () if problem.spec.penalised else (columns,))

    def _walk(self, split: Split, start: Floats, strengths: Sequence[float]) -> list[Solution]:
        spec, everything = self.problem.spec, self.everything
        rows, target = _Rows.of(self.problem, everything, split), everything.target[0]
        level = rows.shares @ target[rows.kept] * spec.fit_intercept
        centred = (target[rows.kept] - level) * np.sqrt(rows.shares)
        rates = np.array([rate_of(spec, strength, self.problem.moments.weight) for strength in strengths])
        if spec.penalised and spec.l1_share:
            weights, reached = self._sparse(rows.root, centred, rates, start[0, rows.columns] * rows.units)
        else:  # At a rate of 0 this is the least-norm solution.
            left, sizes, right = rows.decomposed()
            weights, reached = (
                right @ centred * sizes / (sizes**2 + rates[:, None]) @ left.T,
                [True] * len(rates),
            )
        thetas = np.zeros((len(rates), start.size))
        thetas[:, rows.columns] = weights / rows.units
        thetas[:, 0] = level - thetas[:, rows.columns] @ rows.means
        held, scored = everything.folds == split.fold, split.with_unseen_levels(thetas, spec.levels)
        losses = (
            (scored @ everything.design.dense[held].T - target[held]) ** 2 @ everything.weights[0, held] / 2
        )
        return [Solution(*each) for each in zip(thetas[:, None], losses, reached, strict=True)]

    def _sparse(
        self, root: Floats, target: Floats, rates: Floats, start: Floats
    ) -> tuple[Floats, list[bool]]:
        shares, linear = np.full(len(root), self.problem.spec.l1_share), root @ target
        path = [(start, True)]
        for rate in rates:
            self.problem.rows.pulse()
            path.append(minimise(Wide(root), linear, rate * shares, rate * (1 - shares), path[-1][0]))
        return np.array([weights for weights, _ in path[1:]]), [reached for _, reached in path[1:]]


class WideNewton(Iterative):
    """Without an L1 penalty the best weights lie in the span of the rows, so Newton's method stays there."""

    def run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        everything, splits = _written_out(self.problem), zip(self.problem.splits, starts, strict=True)
        return [self._in_span(everything, split, start, strengths, tolerance) for split, start in splits]

    def _in_span(
        self, everything: Chunk, split: Split, start: Floats, strengths: Sequence[float], tolerance: float
    ) -> list[Solution]:
        problem = self.problem
        rows = _Rows.of(problem, everything, split)
        basis, sizes, _ = rows.decomposed()
        # θ is φ times `widen`, for a φ that weighs uncorrelated terms of unit spread.
        widen = np.zeros((1 + len(sizes), start.shape[1]))
        widen[0, 0], widen[1:, rows.columns] = 1.0, (basis / sizes).T / rows.units
        widen[1:, 0] = -widen[1:, rows.columns] @ rows.means
        weights = start[:, rows.columns]
        phi = np.column_stack((start[:, 0] + weights @ rows.means, weights * rows.units @ basis * sizes))
        free = np.column_stack((split.free[:, 0], np.outer(split.free[:, 1:].any(axis=1), sizes > 0)))
        scored = split.with_unseen_levels(widen[1:], problem.spec.levels)
        chunk = replace(everything, design=_dense(everything.design.dense @ scored.T))
        small = replace(
            problem,
            spec=replace(problem.spec, levels=()),
            frame=replace(problem.frame, terms=len(sizes)),
            rows=replace(problem.rows, kept=[chunk]),
        )
        split = replace(
            split,
            shares=np.ones(0),
            free=free,
            start=split.start[:, : 1 + len(sizes)],
            units=np.append(0.0, 1 / sizes),
        )
        (path,) = together(small, [walk(small, split, phi, strengths, tolerance)])
        return [
            replace(
                each, theta=each.theta @ widen, escape=None if each.escape is None else each.escape @ widen
            )
            for each in path
        ]


def _written_out(problem: Problem) -> Chunk:
    """All rows, with Z itself for their dense terms."""
    chunk = Chunk.joined(problem.rows.total(_listed))
    return replace(chunk, design=_dense(chunk.design.matrix()))


def _listed(chunk: Chunk) -> list[Chunk]:
    return [chunk]


def _dense(matrix: Floats) -> Design:
    return Design.of(matrix, np.empty((len(matrix), 0), dtype=int), ())
