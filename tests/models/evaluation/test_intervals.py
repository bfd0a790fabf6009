import numpy as np
import pytest
from scipy import stats

from models.evaluation.intervals import assured, mean_interval, share_interval


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (5, 5), (81, 100), (3, 10_000)])
def test_a_share_has_the_exact_binomial_interval(hits, rows):
    exact = stats.binomtest(hits, rows).proportion_ci()
    assert share_interval(hits / rows, rows) == pytest.approx(tuple(exact))
    assert share_interval(hits / rows, 2 * rows) != pytest.approx(tuple(exact))


def test_no_rows_give_no_interval():
    assert share_interval(np.nan, 0) is None
    assert mean_interval(np.ones(1), np.ones(1), 1) is None


def test_a_mean_from_counts_is_that_of_the_rows():
    rows = np.repeat([0.0, 1.0, 5.0], [70, 20, 10])
    expected = stats.norm.interval(0.95, rows.mean(), stats.sem(rows))
    assert mean_interval(np.array([0.0, 1.0, 5.0]), np.array([70.0, 20, 10]), 100) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [58, 59, 2000, 50_000])
def test_assurance_is_a_one_sided_binomial_test(rows):
    hits = np.arange(rows + 1)
    ours = assured(hits / rows, np.full(rows + 1, float(rows)), 0.95, 0.95)
    assert ours.tolist() == (stats.binom.sf(hits - 1, rows, 0.95) <= 0.05).tolist()
    assert ours.any() == (rows >= 59)
