"""The rows of a table with more columns than rows, which are themselves its smallest summary."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.objective.problem import Problem, Split
from models.fitting.rows.design import Design
from models.fitting.rows.passes import Chunk


@dataclass(frozen=True)
class WideRows:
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
    def of(cls, problem: Problem, everything: Chunk, split: Split) -> "WideRows":
        kept, columns = split.learns_from[everything.folds], 1 + np.flatnonzero(split.free[:, 1:].any(axis=0))
        shares, units = everything.weights[split.label, kept] / split.weight, split.units[columns]
        root = everything.design.dense.T[columns]
        root = root if kept.all() else root.compress(kept, axis=1)
        means = root @ shares * problem.spec.fit_intercept
        root -= means[:, None]
        root *= np.sqrt(shares)
        root /= units[:, None]
        return cls(kept, columns, units, means, shares, root)

    def thetas(self, intercepts: Floats | float, weights: Floats, width: int) -> Floats:
        """θ for each of [k, columns] weights of these rows."""
        thetas = np.zeros((len(weights), width))
        thetas[:, self.columns] = slopes = weights / self.units
        thetas[:, 0] = intercepts - slopes @ self.means
        return thetas


def written_out(problem: Problem) -> Chunk:
    """All rows, with Z itself for their dense terms."""
    chunk = problem.rows.gathered()
    return replace(chunk, design=Design.of(chunk.design.matrix()))
