"""The memory that a fit needs is estimated before it starts. The factors count copies of each array."""

import math

import numpy as np

from models.fitting.collinearity import MOST_EXAMINED_TERMS
from models.fitting.data.chunks import chunk_rows
from models.fitting.problem import sample_rows
from models.fitting.solvers.hessian import COUPLED_ROWS
from models.fitting.solvers.iterative import subproblems_at_once
from models.fitting.solvers.lbfgs import MEMORY, block_columns
from models.fitting.solvers.least_squares import LeastSquares
from models.fitting.solvers.newton import largest_hessian
from models.fitting.solvers.optimum import LARGEST_INFORMATION
from models.fitting.solvers.selection import solver_class
from models.fitting.solvers.wide_least_squares import WideLeastSquares
from models.fitting.specification import Specification

_FLOAT_BYTES = 8


def memory_needed(spec: Specification, rows: int, terms: int, threads: int = 2) -> int:
    """The result is about the most bytes held at once.

    The source's own blocks are not counted. Those in memory may be copied once, to centre them.
    """
    width = 1 + terms + sum(spec.levels)
    fits = spec.folds + 1
    outputs = spec.family.outputs
    chunk = min(rows, chunk_rows(spec, terms))
    readers = max(1, min(threads, math.ceil(rows / max(chunk, 1))))
    chunks = readers * chunk * (6 * terms + 16 * len(spec.levels) + 10 * fits * outputs)
    sampled = sample_rows(rows, terms + len(spec.levels))
    sample = 3 * sampled * (terms + 2 * len(spec.levels)) if sampled < rows else 0
    solver = solver_class(spec, rows, terms)
    if solver is LeastSquares:
        solving = ((3 * readers - 1) * max(spec.folds, 1) + 4 + 4 * min(threads, fits)) * width**2
    elif solver is WideLeastSquares:
        solving = 4 * rows * width + min(threads, fits) * 4 * rows * (width + rows)
    else:
        solving = _iterative_floats(spec, rows, terms, readers)
    candidates = (
        solver.l1_path_length if spec.penalty.strength == "auto" else int(np.size(spec.penalty.strength))
    )
    results = (candidates + 8) * fits * outputs * width
    return _FLOAT_BYTES * (chunks + sample + solving + results)


def _iterative_floats(spec: Specification, rows: int, terms: int, threads: int) -> int:
    outputs = spec.family.outputs // spec.family.labels
    size = outputs * (1 + terms + sum(spec.levels))
    largest = largest_hessian(spec)
    hessian = min(size, largest) ** 2 if size <= largest or spec.has_l1 else 0
    hessian = max(hessian, outputs * block_columns(spec, rows, terms) ** 2)
    copies = 3 + 3 * threads
    iterating = subproblems_at_once(spec) * (copies * hessian + (2 * MEMORY + 20) * size) + 2 * MEMORY * size
    examined = size if not spec.penalised and size <= LARGEST_INFORMATION else min(terms, MOST_EXAMINED_TERMS)
    return max(iterating, copies * examined**2) + threads * COUPLED_ROWS * min(size, LARGEST_INFORMATION)
