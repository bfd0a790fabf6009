import math
from functools import reduce
from operator import add

import numpy as np
import pytest

from models.errors import Refusal
from models.features.base import UNREADABLE
from models.features.number import Number
from models.features.values import Spelling


def learn(values, weights=None, blocks=1, transform=None):
    number = Number("x", transform=transform)
    column = np.array(values, float)
    parts = np.array_split(np.arange(len(column)), blocks)
    summaries = [number.summarise(column[at], None if weights is None else weights[at]) for at in parts]
    return number.learn(reduce(add, summaries), column, weights)


def test_weights_are_repeats_and_blocks_change_nothing():
    random = np.random.default_rng(0)
    values = random.normal(size=200)
    weights = random.integers(1, 5, size=200)
    values[:70] = np.nan
    weighted = learn(values, weights.astype(float), blocks=7)
    repeated = learn(values.repeat(weights))
    assert weighted.mean == pytest.approx(np.nanmean(values.repeat(weights)), rel=1e-12)
    assert weighted.mean != pytest.approx(np.nanmean(values), rel=1e-3)
    assert (weighted.low, weighted.high, weighted.had_missing) == (np.nanmin(values), np.nanmax(values), True)
    assert (weighted.cuts, weighted.shares) == (repeated.cuts, repeated.shares)


@pytest.mark.parametrize(
    ("values", "bins"), [(range(1000), 10), ([0] + [1] * 99, 2), ([0] * 99 + [1], 2), ([3, 3], 1)]
)
def test_the_baseline_for_drift_has_no_empty_bin(values, bins):
    baseline = learn(values).drift_bins()
    counted = np.bincount(np.searchsorted(baseline.cuts, values)) / len(values)
    assert baseline.shares == pytest.approx(counted)
    assert np.count_nonzero(counted) == len(counted) == bins


def test_a_constant_is_filled_with_itself():
    assert learn([0.1, 0.1, 0.1, np.nan]).fill == 0.1


@pytest.mark.parametrize(("transform", "fill"), [(None, 0), ("log", 1)])
def test_a_number_that_was_always_missing_is_filled_so_that_its_term_is_zero(transform, fill):
    learnt = learn([np.nan, np.nan], transform=transform)
    assert (learnt.fill, learnt.had_missing, learnt.low) == (fill, True, None)


def test_a_value_and_a_column_are_read_alike():
    number = Number("x", spelling=Spelling(na=("-999",)))
    read = number.cell_reader()
    cells = [read(value) for value in (2.5, "1,200", -999, None, "many", True)]
    np.testing.assert_array_equal(cells, [2.5, 1200, math.nan, math.nan, UNREADABLE, UNREADABLE])
    np.testing.assert_array_equal(number.read_column(np.array([2.5, -999])), [2.5, math.nan])


def test_a_boolean_takes_only_truth_values():
    boolean = Number("x", "boolean")
    read = boolean.cell_reader()
    assert [read(value) for value in (True, "No", 1, 2)] == [1, 0, 1, UNREADABLE]
    assert boolean.read_column(np.array([0.0, 1, 2, 1])).tolist() == [0, 1, UNREADABLE, 1]


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"low": 1.0}, "both `low` and `high`"),
        ({"low": 2.0, "high": 1.0}, "in that order"),
        ({"type": "boolean", "transform": "log"}, "cannot have a transform"),
        ({"cuts": (2.0, 1.0), "shares": (0.5, 0.25, 0.25)}, "must rise"),
        ({"cuts": (1.0,), "shares": (0.5, 0.25)}, "add up to 1"),
    ],
)
def test_a_number_that_training_could_not_make_is_refused(fields, mention):
    learn(range(100)).validate()
    with pytest.raises(Refusal, match=mention):
        Number("x", **fields).validate()
