"""Which method fits which shape of problem, and how large each lets its parts grow."""

from typing import Literal, TypeAlias

from models.fitting.specification import Specification

MethodName: TypeAlias = Literal["normal equations", "wide least squares", "iterative", "wide newton"]

NARROW = 200
"""Up to this many columns the method does not depend on the rows, so their products are summed at once."""
LARGEST_HESSIAN = 1000
"""The most weights for which Newton's method writes the Hessian out."""
LARGEST_INFORMATION = 4000
"""The most weights that get standard errors."""
SECANTS = 20
LABELS_AT_ONCE = 8
_CHUNK_CELLS = 1 << 20


def method_for(spec: Specification, rows: int, terms: int) -> MethodName:
    levels = sum(spec.levels)
    columns = terms + levels
    wide = columns > max(rows, NARROW) and rows * columns <= 2e7 and spec.solver != "gradient_descent"
    if spec.family != "squared" or spec.solver != "auto":
        smooth = not spec.l1_share if spec.penalised else not levels and spec.family != "squared"
        return "wide newton" if wide and smooth and rows < LARGEST_HESSIAN else "iterative"
    if wide:
        return "wide least squares"
    # Many levels make the rows so sparse that passes are cheaper than a path of large solves.
    return "normal equations" if columns <= 2500 and levels <= 1000 else "iterative"


def path_length(method: MethodName) -> int:
    """How many L1 penalties a method can afford to try."""
    return 100 if method in ("normal equations", "wide least squares") else 20


def chunk_rows(spec: Specification, terms: int) -> int:
    """As many as fit a cache, but enough to outweigh the chunk's own Gram matrix."""
    cells = terms + len(spec.levels) + 2 * (spec.folds + 1) * spec.outputs
    return min(max(_CHUNK_CELLS // cells, min(2 * terms, 4 * _CHUNK_CELLS // cells), 256), 1 << 15)


def trial_rows(rows: int, terms: int) -> int:
    """How many rows are set aside in memory, for a first rough fit and a first look for collinearity."""
    return min(rows, max(min(rows // 20, 5_000_000 // (1 + terms)), 10_000))


def outline_head(terms: int, outputs: int) -> int:
    """An outline of a Hessian writes out the dense terms' block if it can, and otherwise the intercept's."""
    return 1 + terms if terms <= LARGEST_HESSIAN and outputs * terms**2 <= 1e7 else 1
