"""Whether one input all but settles the outcome by itself, as a leaked copy of the target does."""

import numpy as np

from models.arrays import Floats, Integers
from models.decisions.sweep import sweep
from models.evaluation.explanation import Explainer
from models.evaluation.metrics import roc_auc
from models.model import Model

_NEARLY_ALL = 0.995
_FEWEST_ROWS = 8
_MOST_ROWS = 1000
_MOST_CELLS = 2_000_000


def dominant_input(model: Model, cells: Floats, actual: Floats | Integers) -> int | None:
    """Judged on the first of these rows, which should be in a random order."""
    width = len(model.intercept) * (len(model.encoder.dense_terms) + len(model.encoder.inputs))
    rows = min(len(cells), _MOST_ROWS, _MOST_CELLS // width)
    if rows < _FEWEST_ROWS:
        return None
    if len(model.encoder.inputs) == 1:
        return 0 if _is_copy(model, cells[:rows, 0], actual[:rows]) else None
    explainer = Explainer(model)
    base, parts, actual = explainer.base, explainer.contributions(cells[:rows]), actual[:rows]
    spreads = parts.var(axis=0)
    if model.kind == "multilabel":
        suspects = [
            (at, _area(parts[:, label, at], actual[:, label]))
            for label, at in enumerate(spreads.argmax(axis=1))
        ]
    else:
        at = spreads.sum(axis=0).argmax()
        suspects = (
            [(at, _merit(model, base + parts[:, :, at], actual))] if np.ptp(actual) and spreads.any() else []
        )
    return next((int(at) for at, merit in suspects if merit >= _NEARLY_ALL), None)


def _is_copy(model: Model, cells: Floats, actual: Floats | Integers) -> bool:
    """That a lone input predicts well is no news, unless it holds the outcomes themselves."""
    known = ~np.isnan(cells)
    if np.count_nonzero(known) < _FEWEST_ROWS:
        return False
    values, outcomes = cells[known].tolist(), actual.reshape(len(actual), -1)[known].T
    if not model.classes and not model.encoder.categories:
        return np.allclose(values, outcomes[0], rtol=1 - _NEARLY_ALL, atol=0)
    return any(
        1 < len(set(values)) == len(set(outcome)) == len(set(zip(values, outcome, strict=True)))
        for outcome in outcomes.tolist()
    )


def _merit(model: Model, scores: Floats, actual: Floats | Integers) -> float:
    """R², the area under the ROC curve, or the worst class's recall."""
    if not model.classes:
        with np.errstate(all="ignore"):
            return float(np.corrcoef(scores[:, 0], actual)[0, 1] ** 2)
    if len(model.classes) == 2:
        return _area(scores[:, 0], actual)
    right = scores.argmax(axis=1) == actual
    return float(min(right[actual == label].mean() for label in np.unique(actual)))


def _area(scores: Floats, actual: Floats | Integers) -> float:
    return roc_auc(sweep(scores - scores.min(), actual == 1)) or 0.0
