from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as oracle

from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import measure
from models.families.multinomial import softmax
from models.kinds import default_policy

BINARY = default_policy("logistic", ("no", "yes"))
weighting = pytest.mark.parametrize("weighted", [False, True])


def classified(classes, weighted, rows=400):
    """Scores with many ties, that know something of the classes."""
    random = np.random.default_rng(classes)
    actual = random.integers(classes, size=rows)
    predicted = softmax(random.integers(4, size=(rows, classes)) * 0.7 + 1.3 * np.eye(classes)[actual])
    return Labelled(predicted, actual, random.integers(4, size=rows).astype(float) if weighted else None)


def pair(*probabilities):
    return np.column_stack([1 - np.array(probabilities), probabilities])


@weighting
def test_two_classes_agree_with_scikit_learn(weighted):
    scores = classified(2, weighted)
    y, p, w = scores.actual, scores.predicted[:, 1], {"sample_weight": scores.weights}
    found, said = measure(scores, replace(BINARY, threshold=0.3)), p >= 0.3
    expected = {
        "accuracy": oracle.accuracy_score(y, said, **w),
        "precision": oracle.precision_score(y, said, **w),
        "recall": oracle.recall_score(y, said, **w),
        "f1": oracle.f1_score(y, said, **w),
        "roc_auc": oracle.roc_auc_score(y, p, **w),
        "average_precision": oracle.average_precision_score(y, p, **w),
        "log_loss": oracle.log_loss(y, p, **w),
        "brier": oracle.brier_score_loss(y, p, **w),
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, rel=1e-12)
    assert found.confusion == oracle.confusion_matrix(y, said, **w).tolist()
    assert found.per_class[0].average_precision == pytest.approx(
        oracle.average_precision_score(1 - y, -p, **w)
    )
    assert measure(scores, BINARY).f1 != pytest.approx(found.f1, rel=1e-3)


@weighting
def test_many_classes_agree_with_scikit_learn(weighted):
    scores = classified(4, weighted)
    y, p, w = scores.actual, scores.predicted, {"sample_weight": scores.weights}
    found, said = measure(scores, default_policy("softmax", tuple("abcd"))), p.argmax(axis=1)
    macro = oracle.precision_recall_fscore_support(y, said, average="macro", **w)
    assert (found.precision, found.recall, found.f1) == pytest.approx(macro[:3], rel=1e-12)
    assert found.roc_auc == pytest.approx(oracle.roc_auc_score(y, p, multi_class="ovr", **w))
    assert found.log_loss == pytest.approx(oracle.log_loss(y, p, **w))
    assert found.brier == pytest.approx(oracle.brier_score_loss(y, p, **w))
    assert found.confusion == oracle.confusion_matrix(y, said, **w).tolist()
    assert [c.f1 for c in found.per_class] == pytest.approx(oracle.f1_score(y, said, average=None, **w))
    assert 0.4 < found.accuracy < 0.9


@weighting
def test_labels_agree_with_scikit_learn(weighted):
    random = np.random.default_rng(0)
    p = random.random((300, 3))
    y, weights = (random.random(p.shape) < p).astype(int), random.random(300) if weighted else None
    found = measure(Labelled(p, y, weights), MultilabelPolicy(tuple("abc"), (0.2, 0.5, 0.7)))
    said, w = p >= [0.2, 0.5, 0.7], {"sample_weight": weights}
    assert found.accuracy == pytest.approx(oracle.accuracy_score(y, said, **w))
    assert found.f1 == pytest.approx(oracle.f1_score(y, said, average="macro", **w))
    assert found.average_precision == pytest.approx(oracle.average_precision_score(y, p, **w))
    assert found.log_loss == pytest.approx(
        np.mean([oracle.log_loss(y[:, k], p[:, k], **w) for k in range(3)])
    )
    np.testing.assert_allclose(found.confusion, oracle.multilabel_confusion_matrix(y, said, **w))


@weighting
def test_regression_agrees_with_scikit_learn(weighted):
    y, noise, weights = np.random.default_rng(0).random((3, 200))
    p, w = y + noise / 5, {"sample_weight": weights if weighted else None}
    found = measure(Labelled(p, y, w["sample_weight"]), None)
    assert found.rmse == pytest.approx(oracle.root_mean_squared_error(y, p, **w))
    assert found.mae == pytest.approx(oracle.mean_absolute_error(y, p, **w))
    assert found.r2 == pytest.approx(oracle.r2_score(y, p, **w))
    assert found.mse == pytest.approx(found.rmse**2)


@pytest.mark.parametrize(("p", "loss"), [(0.9, 0.105), (0.5, 0.693), (0.1, 2.303), (0.01, 4.605)])
def test_log_loss_of_a_true_one(p, loss):
    assert measure(Labelled(pair(p), np.array([1])), BINARY).log_loss == pytest.approx(loss, abs=5e-4)


def test_what_is_undefined_is_none():
    assert measure(Labelled(np.array([0.1, 0.2, 0.3]), np.full(3, 0.1)), None).r2 is None
    found = measure(Labelled(pair(0.0, 0.2), np.array([0, 0])), BINARY)
    assert found.accuracy == 1
    assert {found.roc_auc, found.average_precision, found.precision, found.recall, found.f1} == {None}


def test_a_probability_at_the_threshold_is_positive():
    assert measure(Labelled(pair(0.5), np.array([1])), BINARY).confusion == [[0, 0], [0, 1]]


def test_a_class_never_predicted_lowers_the_mean_precision():
    scores = Labelled(np.eye(3)[[0, 1, 1]], np.array([0, 1, 2]))
    found = measure(scores, default_policy("softmax", (0, 1, 2)))
    assert [report.precision for report in found.per_class] == [1, 0.5, None]
    assert found.precision == 0.5


def test_undecided_rows_are_counted_apart_and_as_wrong():
    scores = Labelled(np.array([[0.9, 0.05, 0.05], [0.3, 0.4, 0.3]]), np.array([0, 1]))
    found = measure(scores, MulticlassPolicy((0, 1, 2), 0.5))
    assert (found.undecided, found.accuracy, np.sum(found.confusion)) == (1, 0.5, 1)
