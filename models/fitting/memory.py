"""How much memory a fit needs, known before it starts."""

import numpy as np

from models.fitting.method_choice import (
    LABELS_AT_ONCE,
    LARGEST_HESSIAN,
    LARGEST_INFORMATION,
    SECANTS,
    chunk_rows,
    method_for,
    outline_head,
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
    threads = max(1, min(threads, -(-rows // max(chunk, 1))))
    cells = threads * chunk * (6 * terms + 16 * len(spec.levels) + 10 * fits * spec.outputs)
    cells += (
        3 * trial_rows(rows, terms + len(spec.levels)) * (terms + 2 * len(spec.levels)) * (rows >= 50_000)
    )
    method = method_for(spec, rows, terms)
    if method == "normal equations":
        cells += ((3 * threads - 1) * max(spec.folds, 1) + 8) * width**2
    elif method == "iterative":
        cells += _iterative_cells(spec, terms, width, threads)
    else:
        cells += (
            8 * rows * width + 4 * rows**2 + (method == "wide newton") * _iterative_cells(spec, rows, rows, 1)
        )
    candidates = path_length(method) if spec.strength == "auto" else np.size(spec.strength)
    return 8 * int(cells + (candidates + 8) * fits * spec.outputs * width)


def _iterative_cells(spec: Specification, terms: int, width: int, threads: int) -> int:
    outputs = spec.classes if spec.family == "softmax" else 1
    at_once = (spec.folds + 1) * (min(spec.classes, LABELS_AT_ONCE) if spec.family == "multilabel" else 1)
    size = outputs * width
    curvature = min(size, LARGEST_HESSIAN) ** 2 if size <= LARGEST_HESSIAN or spec.l1_share else 0
    if size > LARGEST_HESSIAN:
        curvature = max(curvature, outputs * outline_head(terms, outputs) ** 2)
    solving = at_once * ((3 + 3 * threads) * curvature + (2 * SECANTS + 20) * size) + 2 * SECANTS * size
    examined = size if not spec.penalised and size <= LARGEST_INFORMATION else min(terms, 1000)
    return max(solving, (3 + 3 * threads) * examined**2) + threads * 1024 * min(size, LARGEST_INFORMATION)
