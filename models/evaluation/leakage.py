"""An input that all but settles the outcome by itself may be a leaked copy of the target."""

import numpy as np

from models.arrays import Floats, Integers
from models.decisions.sweep import sweep
from models.evaluation.explanation import Explainer
from models.evaluation.metrics import roc_auc
from models.features.reading import Reading
from models.fitting.solvers.cholesky import TINY, PivotedCholesky
from models.kinds import Target
from models.model import Model

_NEARLY_ALL = 0.995
"""An honest input seldom reaches this R², area under the ROC curve or recall by itself."""
_FEWEST_ROWS = 8
"""With fewer rows, an input may match the outcomes by chance."""
_MOST_ROWS = 1000
_MOST_CONTRIBUTIONS = 2_000_000
"""These two limits keep the check far cheaper than the fit."""
_EXACT = 1e-7
"""A relation that leaves this share of the variance is exact but for the rounding in a file."""
_MOSTLY_KNOWN = 0.9
_ROWS_PER_INPUT = 3
"""Any target is an exact function of as many inputs as there are rows."""


def dominant_input(model: Model, sample: Reading, actual: Floats | Integers) -> int | None:
    """The result is such an input's position. Only the first rows are used, so they must be shuffled."""
    cells = sample.cells
    width = len(model.intercept) * (len(model.encoder.components) + len(model.encoder.inputs))
    rows = min(len(cells), _MOST_ROWS, _MOST_CONTRIBUTIONS // width)
    if rows < _FEWEST_ROWS:
        return None
    if len(model.encoder.inputs) == 1:
        return 0 if _is_copy(model, cells[:rows, 0], actual[:rows]) else None
    explainer = Explainer(model)
    contributions = explainer.contributions(sample.take(np.arange(rows)), with_pairs=False)
    actual = actual[:rows]
    variances = contributions.var(axis=0)
    if model.traits.target is Target.MULTILABEL:
        for label, suspect in enumerate(variances.argmax(axis=1).tolist()):
            if _area(contributions[:, label, suspect], actual[:, label]) >= _NEARLY_ALL:
                return int(suspect)
        return None
    if not np.ptp(actual) or not variances.any():
        return None
    suspect = int(variances.sum(axis=0).argmax())
    scores = explainer.base + contributions[:, :, suspect]
    return suspect if _quality(model, scores, actual) >= _NEARLY_ALL else None


def inputs_that_add_up(model: Model, cells: Floats, actual: Floats | Integers) -> list[int]:
    """The result has the positions of two or more numbers of which the target is an exact linear function."""
    positions = [at for at, input in enumerate(model.encoder.inputs) if input.is_continuous]
    table = np.column_stack((cells[:_MOST_ROWS, positions], actual[:_MOST_ROWS]))
    is_known = ~np.isnan(table)
    kept = np.flatnonzero(is_known.mean(axis=0) >= _MOSTLY_KNOWN)
    table = table[:, kept][is_known[:, kept].all(axis=1)]
    if len(table) < _FEWEST_ROWS + _ROWS_PER_INPUT * len(kept):
        return []
    table = table - table.mean(axis=0)
    table /= np.linalg.norm(table, axis=0) + TINY
    gram = table.T @ table
    parts = PivotedCholesky.of(gram[:-1, :-1], _EXACT).solve(gram[:-1, -1])
    used = np.flatnonzero(parts**2 > _EXACT)
    is_exact = gram[-1, -1] - parts @ gram[:-1, -1] < _EXACT
    return [positions[kept[at]] for at in used] if is_exact and len(used) > 1 else []


def _is_copy(model: Model, cells: Floats, actual: Floats | Integers) -> bool:
    """A lone input should predict well, so it is suspect only if it holds the outcomes themselves."""
    known = ~np.isnan(cells)
    if np.count_nonzero(known) < _FEWEST_ROWS:
        return False
    values = cells[known].tolist()
    outcomes = actual.reshape(len(actual), -1)[known].T
    if not model.classes and not model.encoder.categories:
        return np.allclose(values, outcomes[0], rtol=1 - _NEARLY_ALL, atol=0)
    return any(
        1 < len(set(values)) == len(set(outcome)) == len(set(zip(values, outcome, strict=True)))
        for outcome in outcomes.tolist()
    )


def _quality(model: Model, scores: Floats, actual: Floats | Integers) -> float:
    """The quality is R² for a regression, the ROC area for two classes, and the worst recall for more."""
    if not model.classes:
        with np.errstate(all="ignore"):
            return float(np.corrcoef(scores[:, 0], actual)[0, 1] ** 2)
    if len(model.classes) == 2:
        return _area(scores[:, 0], actual)
    right = scores.argmax(axis=1) == actual
    return float(min(right[actual == label].mean() for label in np.unique(actual)))


def _area(scores: Floats, actual: Floats | Integers) -> float:
    return roc_auc(sweep(scores - scores.min(), actual == 1)) or 0.0
