"""The memory that a fit needs is estimated before it starts."""

import math
from dataclasses import replace

import numpy as np

from models.fitting.collinearity import MOST_EXAMINED_TERMS
from models.fitting.data.chunks import chunk_rows
from models.fitting.problem import sample_rows
from models.fitting.solvers.hessian import COUPLED_ROWS
from models.fitting.solvers.iterative import IterativeSolver, subproblems_at_once
from models.fitting.solvers.lbfgs import MEMORY, block_columns
from models.fitting.solvers.least_squares import LeastSquares
from models.fitting.solvers.newton import largest_hessian
from models.fitting.solvers.optimum import LARGEST_INFORMATION
from models.fitting.solvers.row_space import RowSpace
from models.fitting.solvers.selection import solver_class
from models.fitting.specification import Specification

_FLOAT_BYTES = 8
# The other numbers bound how many floats are held at once for each cell of some array.
_PER_CHUNK_TERM = 6  # A chunk's terms are read, centred, split by fold, sampled and weighted.
_PER_CHUNK_CATEGORY = 16  # A one-hot cell is a value and an index, which sparse products copy and transpose.
_PER_CHUNK_SCORE = 10  # A score has a loss, two derivatives and a weight, and the link has temporaries.
_PER_ONE_HOT_CELL = 2  # The sample keeps a value and an index for each category.
_PER_SAMPLE_CELL = 3  # The sample is drawn in pieces, joined, and centred.
_PER_SUM = 3  # A thread holds its running total, a chunk's matrix, and their sum.
_PER_FACTORED_GRAM = 4  # A Gram matrix is merged from its folds, centred, scaled and factored.
_PER_WIDE_CELL = 4  # A wide table is collected, centred, written out and scaled, as is each fold's part.
_PER_HESSIAN = 3  # A method holds the Hessian that was measured, its free part, and a factor.
_PER_ITERATED_WEIGHT = 20  # θ, the gradient, the step and the diagonal have trial values and temporaries.
_PER_REPORTED_WEIGHT = 8  # The report shifts, stacks and rescales each θ.


def memory_needed(spec: Specification, rows: int, terms: int, threads: int = 2) -> int:
    """The result is about the most bytes held at once.

    The source's own blocks are not counted. Those in memory may be copied once, to centre them.
    """
    width = 1 + terms + spec.sparse_columns
    fits = spec.folds + 1
    outputs = spec.family.outputs
    chunk = min(rows, chunk_rows(spec, terms))
    readers = max(1, min(threads, math.ceil(rows / max(chunk, 1))))
    categories = spec.sparse_entries
    per_row = _PER_CHUNK_TERM * terms + _PER_CHUNK_CATEGORY * categories + _PER_CHUNK_SCORE * fits * outputs
    chunks = readers * chunk * per_row
    sampled = sample_rows(rows, terms + categories)
    sample = _PER_SAMPLE_CELL * sampled * (terms + _PER_ONE_HOT_CELL * categories) if sampled < rows else 0
    solver = solver_class(spec, rows, terms)
    at_once = min(threads, fits * spec.family.labels)
    if solver is LeastSquares:
        summing = (_PER_SUM * readers - 1) * max(spec.folds, 1)
        solving = (summing + _PER_FACTORED_GRAM * (1 + at_once)) * width**2
    elif solver is IterativeSolver:
        solving = _iterative_floats(spec, rows, terms, readers)
    else:
        solving = _PER_WIDE_CELL * rows * (width + at_once * (width + rows))
    if solver is RowSpace:
        solving += at_once * _iterative_floats(
            replace(spec, levels=(), basis_terms=0, folds=0), rows, rows, threads=1
        )
    candidates = (
        solver.l1_path_length if spec.penalty.strength == "auto" else int(np.size(spec.penalty.strength))
    )
    results = (candidates + _PER_REPORTED_WEIGHT) * fits * outputs * width
    return _FLOAT_BYTES * (chunks + sample + solving + results)


def _iterative_floats(spec: Specification, rows: int, terms: int, threads: int) -> int:
    outputs = spec.family.outputs // spec.family.labels
    size = outputs * (1 + terms + spec.sparse_columns)
    largest = largest_hessian(spec)
    hessian = min(size, largest) ** 2 if size <= largest or spec.has_l1 else 0
    hessian = max(hessian, outputs * block_columns(spec, rows, terms) ** 2)
    copies = _PER_HESSIAN + _PER_SUM * threads
    pairs = 2 * MEMORY * size  # A pair is two vectors. An L1 step copies the pairs of one subproblem.
    iterating = subproblems_at_once(spec) * (copies * hessian + pairs + _PER_ITERATED_WEIGHT * size) + pairs
    examined = size if not spec.penalised and size <= LARGEST_INFORMATION else min(terms, MOST_EXAMINED_TERMS)
    return max(iterating, copies * examined**2) + threads * COUPLED_ROWS * min(size, LARGEST_INFORMATION)
