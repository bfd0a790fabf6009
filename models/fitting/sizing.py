"""Which method fits which shape of problem, and how large each lets its parts grow."""

import math
from typing import Literal, TypeAlias

from models.fitting.specification import Specification

MethodName: TypeAlias = Literal["normal equations", "wide least squares", "iterative", "wide newton"]

NARROW = 200
"""Up to this many columns the method does not depend on the rows, so their products are summed at once."""
LARGEST_INFORMATION = 4000
"""The most weights that get standard errors."""
SECANTS = 20
CHUNK_CELLS = 1 << 20


def method_for(spec: Specification, rows: int, terms: int) -> MethodName:
    levels = sum(spec.levels)
    columns = terms + levels
    wide = columns > max(rows, NARROW) and rows * columns <= 2e7 and spec.solver != "gradient_descent"
    if spec.family != "squared" or spec.solver != "auto":
        smooth = spec.ridged or not (spec.penalised or levels or spec.family == "squared")
        return "wide newton" if wide and smooth and rows < 1000 else "iterative"
    if wide:
        return "wide least squares"
    # Passes are cheaper if many levels make the rows sparse, or if one L1 fit may skip most columns.
    selective = spec.sparse and not spec.folds and 800 < columns < rows / 30
    return "iterative" if columns > 2500 or levels > 1000 or selective else "normal equations"


def path_length(method: MethodName) -> int:
    """How many L1 penalties a method can afford to try."""
    return 100 if method in ("normal equations", "wide least squares") else 20


def chunk_rows(spec: Specification, terms: int) -> int:
    """As many as fit a cache, but enough to outweigh the chunk's own Gram matrix."""
    cells = terms + len(spec.levels) + 2 * (spec.folds + 1) * spec.outputs
    for_gram = min(2 * terms, 4 * CHUNK_CELLS // cells) if terms <= max(largest_block(spec), 2500) else 0
    return min(max(CHUNK_CELLS // cells, for_gram, 32), 1 << 15)


def trial_rows(rows: int, terms: int) -> int:
    """How many rows are set aside in memory, for a first rough fit and a first look for collinearity."""
    return rows if rows < 50_000 else max(min(rows // 20, 5_000_000 // (1 + terms)), 10_000)


def largest_hessian(spec: Specification) -> int:
    """The most weights for which Newton's method writes the Hessian out."""
    return 2000 if spec.sparse and not spec.folds else 1000


def largest_block(spec: Specification) -> int:
    """The most dense terms for which an outline of the Hessian writes out their block."""
    cells = 10_000_000 // (spec.classes if spec.family == "softmax" else 1)
    usual = min(math.isqrt(cells), 1000)  # Also the most under L1, where every step factors it again.
    return usual if spec.sparse else max(usual, math.isqrt(cells // fits_at_once(spec)))


def fits_at_once(spec: Specification) -> int:
    """How many share a pass: all folds of up to eight labels."""
    return (spec.folds + 1) * (min(spec.classes, 8) if spec.family == "multilabel" else 1)
