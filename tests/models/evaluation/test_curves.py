import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from models.evaluation import curves
from models.evaluation.labelled import Labelled


@pytest.fixture
def events():
    random = np.random.default_rng(0)
    probability = random.random(3000).round(3)
    return probability, random.random(3000) < probability**2, None


@pytest.mark.parametrize("most", [20, 5000])
def test_each_point_is_what_its_threshold_would_do(events, most):
    probability, happened, _ = events
    points = curves.curve(events, most)
    assert most / 2 < len(points) <= most or len(points) == len(set(probability))
    assert points[0].flag_rate == 1
    assert [point.threshold for point in points] == sorted({point.threshold for point in points})
    for point in points:
        flagged = probability >= point.threshold
        assert point.recall == pytest.approx(flagged[happened].mean())
        assert point.false_positive_rate == pytest.approx(flagged[~happened].mean())
        assert point.precision == pytest.approx(happened[flagged].mean())


def test_calibration_agrees_with_scikit_learn(events):
    probability, happened = events[0] * 0.9999 + 1e-7, events[1]
    observed, predicted = calibration_curve(happened, probability, n_bins=7)
    bins = curves.calibration((probability, happened, None), 7)
    assert [bin.observed for bin in bins] == pytest.approx(observed)
    assert [bin.predicted for bin in bins] == pytest.approx(predicted)
    assert bins[3].observed < bins[3].predicted - 0.1


def test_a_softmax_is_charted_by_its_confidence_or_by_one_class():
    scores = Labelled(np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]]), np.array([0, 2]))
    assert [part.tolist() for part in curves.events(scores, None)[:2]] == [
        [0.7, 0.5],
        [True, False],
    ]
    assert [part.tolist() for part in curves.events(scores, 2)[:2]] == [[0.1, 0.4], [False, True]]
