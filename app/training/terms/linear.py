"""With `"terms": "linear"`, each number is a straight line, and the request names any product."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from app.training.planning.training import Plan
from app.training.results.trained import Trained
from app.training.rows.encoding import TrainingRows
from app.training.rows.learning import ColumnBlock
from app.training.rows.splitting import TrainTestSplit
from app.training.terms.specification import complete_specification, reference_levels
from models.additive.knots import date_curves
from models.arrays import Floats
from models.features import AnyFeature
from models.features.encoder import Encoder
from models.features.number import Number
from models.features.products import products
from models.fitting.fit import fit

_EXPECTED_BY_CHANCE = 5
"""Gaps are too few to show that they lack an outcome, unless so many of them should have had it."""


def fit_linear(
    plan: Plan, split: TrainTestSplit, rows: TrainingRows, progress: Callable[[float], None]
) -> Trained:
    request = plan.request
    features = rows.features
    multiplied = features if request.exposure is None else features[:-1]
    references = reference_levels(plan, Encoder(features))
    encoder = Encoder(
        features,
        products(multiplied, request.degree, request.interactions or (), references),
        _gaps(plan, split, rows),
        tuple(date_curves(features, rows.sample.reading.cells)),
    )
    encoded = rows.encode(encoder)
    spec = complete_specification(plan, split, encoder)
    return Trained(replace(plan, spec=spec), split, encoded, rows.sample, fit(encoded.source, spec, progress))


def _gaps(plan: Plan, split: TrainTestSplit, rows: TrainingRows) -> tuple[int, ...]:
    """A number with gaps gets a term for them, unless by chance that term would have no finite optimum."""
    numbers = {
        at: each for at, each in enumerate(rows.features) if isinstance(each, Number) and each.has_gaps
    }
    if not (numbers and plan.spec.may_separate):
        return tuple(numbers)
    count = partial(_outcome_counts, list(numbers.values()), len(split.classes))
    everywhere, *in_gaps = reduce(np.add, rows.columns.map(count))
    kept = []
    for at, counts in zip(numbers, in_gaps, strict=True):
        expected = everywhere * counts[0] / everywhere[0]
        if not ((counts == 0) & (expected < _EXPECTED_BY_CHANCE)).any():
            kept.append(at)
    return tuple(kept)


def _outcome_counts(numbers: Sequence[AnyFeature], classes: int, block: ColumnBlock) -> Floats:
    """The counts are [all rows and then each number's gaps, any outcome and then each that a fit needs]."""
    actual = block.rows.actual
    if actual.ndim == 2:
        outcomes = np.hstack((actual == 1, actual == 0))
    else:
        outcomes = actual[:, None] == np.arange(classes) if classes else actual[:, None] > 0
    every = np.ones(len(actual))
    gaps = (np.isnan(number.read_column(block.columns[number.name])) for number in numbers)
    return np.asarray(np.array([every, *gaps]) @ np.column_stack((every, outcomes)))
