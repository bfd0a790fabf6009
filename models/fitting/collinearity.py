"""These functions find groups of columns that are linearly dependent, or nearly, for a warning."""

from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.data.chunks import CHUNK_CELLS, Chunk
from models.fitting.problem import FitProblem
from models.fitting.result import ColumnGroups
from models.fitting.solvers.cholesky import PivotedCholesky

MOST_EXAMINED_TERMS = 1000
"""The Gram matrix of more terms would cost a penalised fit more than the warning is worth."""
_UNEXPLAINED_SHARE = 2e-4  # A column with less of its variance unexplained has a variance inflation of 5,000.
_CONSTANT_SHARE = 1e-12  # A column with less of its square left after centring is constant.
_CLEAR_OF_RESIDUAL = 5.0  # A column is in a relation if its part is this many times the relation's residual,
_CLEAR_OF_ROUNDING = 1e-6  # and this share of the largest part.


def collinear_groups(gram: Floats, columns: Integers) -> ColumnGroups:
    """Only these `columns` of the Gram matrix are examined. The first may be the intercept's."""
    gram = gram[np.ix_(columns, columns)]
    if len(columns) and columns[0] == 0:
        centred = gram - np.outer(gram[0], gram[0] / gram[0, 0])
        varies = centred.diagonal() > _CONSTANT_SHARE * gram.diagonal()
        gram = centred[np.ix_(varies, varies)]
        columns = columns[varies]
    relations = PivotedCholesky.of(gram, _UNEXPLAINED_SHARE).null_space().T
    residuals = np.sqrt(np.maximum(np.vecdot(relations @ gram, relations), 0.0))
    groups: list[set[int]] = []
    for parts, residual in zip(np.abs(relations) * np.sqrt(gram.diagonal()), residuals, strict=True):
        least = max(_CLEAR_OF_RESIDUAL * residual, _CLEAR_OF_ROUNDING * parts.max())
        members = set((columns[parts > least] - 1).tolist())
        joined = members.union(*(group for group in groups if group & members))
        groups = [group for group in groups if not group & members] + [joined]
    return tuple(sorted(tuple(sorted(group)) for group in groups if len(group) > 1))


def collinear_terms(problem: FitProblem, gram: Floats | None = None) -> ColumnGroups:
    """Levels are left out, and so are tables with too few rows for collinearity to be news."""
    width = 1 + problem.standardisation.terms
    columns = problem.free_columns[problem.free_columns < width]
    if not 2 < width <= min(problem.moments.rows, MOST_EXAMINED_TERMS):
        return ()
    if gram is not None:
        return collinear_groups(gram, columns)
    # What holds in all rows holds in a sample, but a sample may also show what is not there.
    share = min(max(2 * width, CHUNK_CELLS // width) / problem.sample_rows, 1.0)
    groups = collinear_groups(problem.sample.total(partial(_gram_of_terms, share)), columns)
    if not groups or share * problem.sample_rows == problem.moments.rows:
        return groups
    return collinear_groups(problem.data.total(partial(_gram_of_terms, 1.0)), columns)


def _gram_of_terms(share: float, chunk: Chunk) -> Floats:
    chunk = replace(chunk, design=replace(chunk.design, sparse=None)).sample(share)
    return chunk.design.gram(chunk.weights[0])
