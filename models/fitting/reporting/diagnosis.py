"""Finds the columns that a user should hear about: constant, collinear and separating ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.algebra.cholesky import Factor
from models.fitting.objective.problem import Problem, Solution
from models.fitting.result import Diagnosis
from models.fitting.rows.passes import Chunk
from models.fitting.sizing import CHUNK_CELLS

Groups: TypeAlias = tuple[tuple[int, ...], ...]

_NEARLY = 2e-4  # Of a column's variance left unexplained by the others: a variance inflation of 5,000.
_MOST_TERMS = 1000


def diagnose(problem: Problem, solutions: Sequence[Solution], collinear: Groups) -> Diagnosis:
    """`solutions` are the fits on all rows."""
    unused = np.setdiff1d(1 + np.arange(problem.frame.terms), problem.columns, assume_unique=True)
    constant = unused[problem.moments.deviation[unused] == 0] - 1
    separating = {column for split in problem.whole for column in split.pinned.tolist()}
    for solution in solutions:
        if solution.escape is not None:
            growth = np.abs(solution.escape[:, 1:]).max(axis=0)
            separating.update(np.flatnonzero(growth > 0.1 * growth.max(initial=0.0)).tolist())
    return Diagnosis(tuple(constant.tolist()), collinear, tuple(sorted(separating)))


def collinear_groups(gram: Floats, columns: Integers) -> Groups:
    """`gram` is over these columns of θ, of which the first may be the intercept's."""
    if len(columns) and columns[0] == 0:
        varies = gram.diagonal() - gram[0] ** 2 / gram[0, 0] > 1e-12 * gram.diagonal()
        gram, columns = (
            (gram - np.outer(gram[0], gram[0] / gram[0, 0]))[np.ix_(varies, varies)],
            columns[varies],
        )
    sizes = np.sqrt(gram.diagonal())
    groups: list[set[int]] = []
    relations = Factor.of(gram, _NEARLY).null_space().T
    leftovers = np.sqrt(np.maximum(np.vecdot(relations @ gram, relations), 0.0))
    for parts, leftover in zip(np.abs(relations) * sizes, leftovers, strict=True):
        # A column belongs if its part in the relation stands well clear of what the relation leaves over.
        members = set((columns[parts > max(5 * leftover, 1e-6 * parts.max())] - 1).tolist())
        joined = members.union(*(group for group in groups if group & members))
        groups = [group for group in groups if not group & members] + [joined]
    return tuple(sorted(tuple(sorted(group)) for group in groups if len(group) > 1))


def collinear_terms(problem: Problem, gram: Floats | None = None) -> Groups:
    """Among the dense terms alone, and only where there are rows enough for that to be news."""
    head, rows = 1 + problem.frame.terms, problem.moments.rows
    columns = problem.columns[problem.columns < head]
    if not 2 < head <= min(rows, _MOST_TERMS):
        return ()
    if gram is not None:
        return collinear_groups(gram[np.ix_(columns, columns)], columns)
    # What holds in all rows holds in a sample, but a sample may also show what is not there.
    share = min(max(2 * head, CHUNK_CELLS // head) / problem.trial_size, 1.0)
    groups = collinear_terms(problem, problem.trial.total(partial(_dense_gram, share)))
    if not groups or share * problem.trial_size == rows:
        return groups
    return collinear_terms(problem, problem.rows.total(partial(_dense_gram, 1.0)))


def _dense_gram(share: float, chunk: Chunk) -> Floats:
    chunk = replace(chunk, design=replace(chunk.design, one_hot=None)).drawn(share)
    return chunk.design.gram(chunk.weights[0])
