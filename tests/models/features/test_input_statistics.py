import numpy as np
import pytest

from models.features import input_statistics
from models.features.columns import Coded
from models.features.inputs import Category, Number


def learn(values, weights=None, blocks=1):
    cells = np.array(values, float)[:, None]
    parts = np.array_split(np.arange(len(cells)), blocks)
    summaries = [
        input_statistics.summarise(cells[at], None if weights is None else weights[at]) for at in parts
    ]
    return input_statistics.with_statistics([Number("x")], summaries, cells, weights)[0]


def test_weights_are_repeats_and_blocks_change_nothing():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=200), random.integers(1, 5, size=200)
    values[:70] = np.nan
    weighed, repeated = learn(values, weights.astype(float), blocks=7), learn(values.repeat(weights))
    assert weighed.mean == pytest.approx(np.nanmean(values.repeat(weights)), rel=1e-12)
    assert weighed.mean != pytest.approx(np.nanmean(values), rel=1e-3)
    assert (weighed.low, weighed.high, weighed.had_missing) == (np.nanmin(values), np.nanmax(values), True)
    assert (weighed.cuts, weighed.shares) == (repeated.cuts, repeated.shares)


@pytest.mark.parametrize(
    ("values", "bins"), [(range(1000), 10), ([0] + [1] * 99, 2), ([0] * 99 + [1], 2), ([3, 3], 1)]
)
def test_the_baseline_for_drift_has_no_empty_bin(values, bins):
    number = learn(values)
    counted = np.bincount(np.searchsorted(number.cuts, values)) / len(values)
    assert number.shares == pytest.approx(counted)
    assert np.count_nonzero(counted) == len(counted) == bins


def test_a_constant_is_filled_with_itself():
    assert learn([0.1, 0.1, 0.1, np.nan]).mean == 0.1


def test_levels_are_those_that_occur_in_order_with_the_missing_one_last():
    words, numbers = Category("x", (), ()), Category("x", (), (), numeric=True)
    column = Coded(np.array([0, 1, 3, 3]), [None, "b", "unused", "a"])
    learnt = input_statistics.with_levels(words, input_statistics.weigh_levels(words, column, None))
    assert (learnt.levels, learnt.shares, learnt.had_missing) == (("a", "b", None), (0.5, 0.25, 0.25), True)
    weighed = input_statistics.weigh_levels(numbers, np.array([10, 2, 2.5]), None)
    assert input_statistics.with_levels(numbers, weighed).levels == ("2", "2.5", "10")
