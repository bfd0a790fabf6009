"""How much memory a fit needs, known before it starts."""

from dataclasses import replace

import numpy as np

from models.fitting.sizing import (
    LARGEST_INFORMATION,
    SECANTS,
    chunk_rows,
    fits_at_once,
    largest_block,
    largest_hessian,
    method_for,
    path_length,
    trial_rows,
)
from models.fitting.specification import Specification


def memory_needed(spec: Specification, rows: int, terms: int, threads: int = 2) -> int:
    """About the most bytes held at once, for `terms` dense terms.

    The source's own blocks are not counted. Those in memory may be copied once, to centre them.
    """
    width, fits = 1 + terms + sum(spec.levels), spec.folds + 1
    chunk = min(rows, chunk_rows(spec, terms))
    readers = max(1, min(threads, -(-rows // max(chunk, 1))))
    cells = readers * chunk * (6 * terms + 16 * len(spec.levels) + 10 * fits * spec.outputs)
    if (sampled := trial_rows(rows, terms + len(spec.levels))) < rows:
        cells += 3 * sampled * (terms + 2 * len(spec.levels))
    method = method_for(spec, rows, terms)
    if method == "normal equations":
        cells += ((3 * readers - 1) * max(spec.folds, 1) + 4 + 4 * min(threads, fits)) * width**2
    elif method == "iterative":
        cells += _iterative_cells(spec, terms, width, readers)
    else:
        newton = _iterative_cells(replace(spec, folds=0), rows, rows, 1) if method == "wide newton" else 0
        cells += 4 * rows * width + min(threads, fits) * (4 * rows * width + 4 * rows**2 + newton)
    candidates = path_length(method) if spec.strength == "auto" else np.size(spec.strength)
    return 8 * int(cells + (candidates + 8) * fits * spec.outputs * width)


def _iterative_cells(spec: Specification, terms: int, width: int, threads: int) -> int:
    outputs = spec.classes if spec.family == "softmax" else 1
    size, largest = outputs * width, largest_hessian(spec)
    curvature = min(size, largest) ** 2 if size <= largest or spec.sparse else 0
    curvature = max(curvature, outputs * terms**2 * (terms <= largest_block(spec)))
    solving = (
        fits_at_once(spec) * ((3 + 3 * threads) * curvature + (2 * SECANTS + 20) * size) + 2 * SECANTS * size
    )
    examined = size if not spec.penalised and size <= LARGEST_INFORMATION else min(terms, 1000)
    return max(solving, (3 + 3 * threads) * examined**2) + threads * 1024 * min(size, LARGEST_INFORMATION)
