"""The squared loss with fewer rows than columns, where the rows themselves are the smallest summary."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.fitting.inference import Outcome
from models.fitting.passes import Chunk
from models.fitting.penalty import rate_of
from models.fitting.problem import Problem, Solution, Split
from models.fitting.quadratic import Wide, minimise


class FewRows:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        parts = problem.rows.total(_written_out)
        self.matrix, self.target, self.weights, self.folds = (np.concatenate(part) for part in parts)

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        return [self._walk(split, split.start, strengths) for split in self.problem.splits]

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem = self.problem
        solutions = [self._walk(*each, [strength])[0] for each in zip(problem.splits, starts, strict=True)]
        everything = tuple(np.flatnonzero(problem.splits[0].free[0, 1:]).tolist())
        return Outcome(solutions, () if problem.spec.penalised else (everything,))

    def _walk(self, split: Split, start: Floats, strengths: Sequence[float]) -> list[Solution]:
        spec, kept = self.problem.spec, self.folds != split.fold
        shares, columns = self.weights * kept / split.weight, 1 + np.flatnonzero(split.free[0, 1:])
        means, level = shares @ self.matrix * spec.fit_intercept, shares @ self.target * spec.fit_intercept
        # Centred, so that the intercept drops out, and in the penalty's units, so that λ is one number.
        units, roots = split.units[columns], np.sqrt(shares[kept])
        root = self.matrix[kept].T[columns]
        root -= means[columns, None]
        root *= roots
        root /= units[:, None]
        target = (self.target[kept] - level) * roots

        rates = np.array([rate_of(spec, strength, self.problem.moments.weight) for strength in strengths])
        if spec.penalised and spec.l1_share:
            weights, reached = self._sparse(root, target, rates, start[0, columns] * units)
        else:
            weights, reached = _ridge(root, target, rates), [True] * len(rates)
        thetas = np.zeros((len(rates), len(means)))
        thetas[:, columns] = weights / units
        thetas[:, 0] = level - thetas @ means
        losses = (thetas @ self.matrix[~kept].T - self.target[~kept]) ** 2 @ self.weights[~kept] / 2
        return [Solution(*each) for each in zip(thetas[:, None], losses, reached, strict=True)]

    def _sparse(
        self, root: Floats, target: Floats, rates: Floats, start: Floats
    ) -> tuple[Floats, list[bool]]:
        share, linear, ones = self.problem.spec.l1_share, root @ target, np.ones(len(root))
        path = [(start, True)]
        for rate in rates:
            self.problem.rows.pulse()
            path.append(
                minimise(Wide(root), linear, rate * share * ones, rate * (1 - share) * ones, path[-1][0])
            )
        return np.array([weights for weights, _ in path[1:]]), [reached for _, reached in path[1:]]


def _ridge(root: Floats, target: Floats, rates: Floats) -> Floats:
    """[rates, columns] from one decomposition; at a rate of 0, the least-norm solution."""
    squares, rows = np.linalg.eigh(root.T @ root)
    if len(squares) > 1 and squares[1] > 1e-6 * squares[-1]:  # Centring accounts for one vanishing direction.
        real = squares > 1e-13 * squares[-1]
        return np.asarray(
            (target @ rows[:, real] / (squares[real] + rates[:, None])) @ rows[:, real].T @ root.T
        )
    columns, sizes, rows = np.linalg.svd(
        root, full_matrices=False
    )  # Slower, but it does not square the sizes.
    real = sizes > 1e-13 * sizes.max(initial=0.0)
    return np.asarray(
        (rows[real] @ target * sizes[real] / (sizes[real] ** 2 + rates[:, None])) @ columns[:, real].T
    )


def _written_out(chunk: Chunk) -> tuple[list[Floats], ...]:
    return [chunk.design.matrix()], [chunk.target[0]], [chunk.weights[0]], [chunk.folds.astype(float)]
