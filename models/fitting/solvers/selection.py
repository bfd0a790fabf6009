"""The family and the shape of the table decide which solver runs."""

from models.fitting.data.moments import fold_moments
from models.fitting.data.passes import TrainingData
from models.fitting.problem import FitProblem
from models.fitting.solvers.base import Solver
from models.fitting.solvers.iterative import IterativeSolver
from models.fitting.solvers.least_squares import LeastSquares
from models.fitting.solvers.row_space import RowSpace
from models.fitting.solvers.wide_least_squares import WideLeastSquares
from models.fitting.specification import Specification

_NARROW_COLUMNS = 200  # So few columns suit the normal equations however many rows there are.
_MOST_WIDE_CELLS = 20_000_000  # The wide solvers hold several copies of the table in memory.
_MOST_ROW_SPACE_ROWS = 1000  # Beyond this, the reduced problem is too wide for its Hessian to be written out.
_MOST_GRAM_COLUMNS = 2500  # Beyond this, iterating costs less than a Gram matrix for each fold.
_MOST_GRAM_LEVELS = 1000  # Beyond this, the rows are so sparse that passes cost less.
_LARGEST_GRAM_OFFSET = 1e5  # Beyond this, an L1 fit needs the rows' own gradients to keep its digits.
# One L1 fit to a table this wide and this tall skips most columns, where a Gram matrix would sum them all.
_SELECTIVE_COLUMNS = 800
_SELECTIVE_ROWS_PER_COLUMN = 30


def solver_class(spec: Specification, rows: int, terms: int) -> type[Solver]:
    columns = terms + spec.sparse_columns
    is_wide = columns > max(rows, _NARROW_COLUMNS) and rows * columns <= _MOST_WIDE_CELLS
    if not spec.family.constant_hessian or spec.solver != "auto":
        return RowSpace if is_wide and _suits_row_space(spec, rows, terms) else IterativeSolver
    if is_wide:
        return WideLeastSquares
    is_large = columns > _MOST_GRAM_COLUMNS or spec.sparse_columns > _MOST_GRAM_LEVELS
    is_selective = (
        spec.has_l1 and not spec.folds and _SELECTIVE_COLUMNS < columns < rows / _SELECTIVE_ROWS_PER_COLUMN
    )
    return IterativeSolver if is_large or is_selective else LeastSquares


def _suits_row_space(spec: Specification, rows: int, terms: int) -> bool:
    """Products of rows keep the digits of every term only if the terms are centred and on one scale."""
    is_well_scaled = spec.standardize and spec.fit_intercept and spec.offset is None
    has_few_rows = rows < min(terms, _MOST_ROW_SPACE_ROWS)
    return spec.is_ridge and is_well_scaled and has_few_rows and spec.solver != "gradient_descent"


def select_solver(raw: TrainingData) -> Solver:
    """The first pass finds the table's shape. For a narrow regression it sums the products as well."""
    spec = raw.spec
    may_be_narrow = solver_class(spec, rows=0, terms=0) is LeastSquares
    folds = fold_moments(raw, _NARROW_COLUMNS if may_be_narrow else 0)
    problem = FitProblem.of(raw, folds)
    terms = problem.standardisation.terms
    chosen = solver_class(spec, problem.moments.rows, terms)
    if spec.has_l1 and problem.uncentred_offset > _LARGEST_GRAM_OFFSET:
        chosen = IterativeSolver
    if chosen is LeastSquares:
        columns = terms + spec.sparse_columns
        return LeastSquares(problem, folds if columns <= _NARROW_COLUMNS else fold_moments(raw, columns), raw)
    return chosen(problem)
