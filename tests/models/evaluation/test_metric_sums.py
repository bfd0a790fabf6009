"""Metrics from sums, against scikit-learn's on the rows themselves."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from models.evaluation.labelled import Labelled
from models.evaluation.metric_sums import ClassSums, RegressionSums
from models.kinds import default_policy

ROWS = 60_000


def labelled(kind, spread, offset):
    rng = np.random.default_rng(0)
    scores = rng.normal(offset, spread, (ROWS, 4))
    if kind == "softmax":
        return Labelled(softmax(scores, axis=1), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1))
    chances = expit(scores)
    actual = (rng.random(chances.shape) < chances).astype(int)
    if kind == "multilabel":
        return Labelled(chances, actual)
    return Labelled(np.column_stack([1 - chances[:, 0], chances[:, 0]]), actual[:, 0])


@pytest.mark.parametrize(
    ("kind", "spread", "offset"),
    [
        ("logistic", 2, 0),
        ("logistic", 0.1, 0),
        ("logistic", 1.5, -7),
        ("softmax", 2, 0),
        ("multilabel", 2, -1),
    ],
)
def test_sums_that_were_stored_added_and_corrected_give_the_metrics_of_the_rows(kind, spread, offset):
    rows = labelled(kind, spread, offset)
    policy = default_policy(kind, tuple(range(rows.predicted.shape[1])))
    verdicts = policy.decide(rows.predicted)
    mistaken = ClassSums.of(Labelled(rows.predicted, rows.actual[::-1]), verdicts)
    total = mistaken
    for part in np.array_split(np.arange(ROWS), 7):
        total = ClassSums.from_bytes((total + ClassSums.of(rows.take(part), verdicts[part])).to_bytes())
    found = (total + -mistaken).metrics(policy)

    truth = np.eye(4)[rows.actual] if kind == "softmax" else rows.actual
    ranked = rows.predicted[:, 1] if kind == "logistic" else rows.predicted
    confusion = metrics.multilabel_confusion_matrix if kind == "multilabel" else metrics.confusion_matrix
    assert (found.rows, found.confusion) == (ROWS, confusion(rows.actual, verdicts).tolist())
    assert found.accuracy == pytest.approx(metrics.accuracy_score(rows.actual, verdicts))
    flat = (truth.ravel(), ranked.ravel()) if kind == "multilabel" else (rows.actual, ranked)
    assert found.log_loss == pytest.approx(metrics.log_loss(*flat))
    assert found.brier == pytest.approx(metrics.brier_score_loss(*flat))
    assert found.roc_auc == pytest.approx(metrics.roc_auc_score(truth, ranked), abs=2e-4)
    assert found.average_precision == pytest.approx(metrics.average_precision_score(truth, ranked), abs=4e-3)


def test_a_regressions_sums_keep_their_digits_far_from_zero_and_after_a_corrected_slip():
    rng = np.random.default_rng(0)
    actual = 1e12 + rng.normal(size=1000)
    predicted = actual + rng.normal(0, 0.5, 1000)
    slipped = RegressionSums.of(Labelled(predicted, np.append(actual[1:], 1e300)))
    stored = RegressionSums.from_bytes((RegressionSums.of(Labelled(predicted, actual)) + slipped).to_bytes())
    found = (stored + -slipped).metrics()
    assert found.rows == 1000
    assert found.mse == pytest.approx(metrics.mean_squared_error(actual, predicted), rel=1e-12)
    assert found.mae == pytest.approx(metrics.mean_absolute_error(actual, predicted), rel=1e-12)
    assert found.r2 == pytest.approx(metrics.r2_score(actual - 1e12, predicted - 1e12), rel=1e-12)
