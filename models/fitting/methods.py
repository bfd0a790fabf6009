"""Which method fits which shape of problem, and how large each lets its parts grow."""

from typing import Literal

from models.fitting.specification import Specification

NARROW = 200
"""Up to this many columns the method does not depend on the rows, so their products are summed at once."""
LARGEST_HESSIAN = 1000
"""The most weights for which Newton's method writes the Hessian out."""
LARGEST_INFORMATION = 4000
"""The most weights that get standard errors."""
SECANTS = 20
LABELS_AT_ONCE = 8
PATH_LENGTHS = {"normal": 100, "wide": 100, "iterative": 20}
"""How many L1 penalties each method can afford to try."""
_CHUNK_CELLS = 1 << 20


def method_for(spec: Specification, rows: int, terms: int) -> Literal["normal", "wide", "iterative"]:
    levels = sum(spec.levels)
    columns = terms + levels
    if spec.family != "squared" or spec.solver != "auto":
        return "iterative"
    if columns > max(rows, NARROW) and rows * columns <= 2e7:
        return "wide"
    # Many levels make the rows so sparse that passes are cheaper than a path of large solves.
    return "normal" if columns <= 2500 and (levels <= 1000 or not spec.penalised) else "iterative"


def chunk_rows(spec: Specification, terms: int) -> int:
    """As many as fit a cache, but enough to outweigh the chunk's own Gram matrix."""
    cells = terms + len(spec.levels) + 2 * (spec.folds + 1) * spec.outputs
    return min(max(_CHUNK_CELLS // cells, min(2 * terms, 4 * _CHUNK_CELLS // cells), 256), 1 << 15)


def outline_head(terms: int, outputs: int) -> int:
    """An outline of a Hessian writes out the dense terms' block if it can, and otherwise the intercept's."""
    return 1 + terms if terms <= LARGEST_HESSIAN and outputs * terms**2 <= 1e7 else 1
