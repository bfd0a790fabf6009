import numpy as np
import pytest
from sklearn import metrics

from models.decisions.sweep import sweep

ORACLES = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
}


@pytest.fixture
def tied():
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 7, 400) / 6
    return scores, rng.random(400) < 0.1 + 0.8 * scores, rng.integers(0, 4, 400).astype(float)


@pytest.mark.parametrize("weighted", [False, True])
def test_measures_agree_with_scikit_learn_at_tied_scores(tied, weighted):
    scores, truth, weights = tied
    weights = weights if weighted else None
    swept = sweep(scores, truth, weights)
    assert swept.thresholds[1:].tolist() == sorted(set(scores), reverse=True)
    for name, oracle in ORACLES.items():
        for threshold in (2 / 6, 0.4, 5 / 6):
            ours = getattr(swept.at(threshold), name)
            assert ours == pytest.approx(oracle(truth, scores >= threshold, sample_weight=weights))
        assert ours != pytest.approx(oracle(truth, scores > threshold, sample_weight=weights))


def test_weights_count_as_repeated_rows(tied):
    scores, truth, weights = tied
    repeats = weights.astype(int)
    weighted, repeated = sweep(scores, truth, weights), sweep(scores.repeat(repeats), truth.repeat(repeats))
    assert weighted.true_positives.tolist() == repeated.true_positives.tolist()
    assert weighted.false_positives.tolist() == repeated.false_positives.tolist()


def test_evidence_does_not_grow_with_the_scale_of_the_weights(tied):
    scores, truth, _ = tied
    plain, heavy = sweep(scores, truth), sweep(scores, truth, np.full(400, 1000.0))
    assert heavy.effective_rows == pytest.approx(((~truth).sum(), truth.sum()))
    assert heavy.flagged_rows[1:] == pytest.approx(plain.flags[1:])


def test_the_ends_flag_nothing_and_everything(tied):
    swept = sweep(*tied[:2])
    assert swept.flags[0] == 0 and np.isnan(swept.precision[0])
    assert swept.at(0.0).flag_rate == 1
    assert swept.at(1.0).flags == (tied[0] == 1).sum()
