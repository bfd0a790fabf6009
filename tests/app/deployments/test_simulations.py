"""A few seeds of what `python -m benchmarks thresholds` runs with many."""

import numpy as np
import pytest

from tests.support.simulations import german_credit_costs, rules_on_new_rows


@pytest.mark.system
def test_rules_hold_on_new_rows_under_a_strong_penalty(api):
    sure, bare, rate = rules_on_new_rows(api, seeds=24, penalties=[0.001])[0.001].T
    # If the rule held 95% of the time, more than 3 misses in 24 would come 3 times in 100.
    assert np.sum(sure < 0.9) <= 3 < np.sum(bare < 0.9)
    assert abs(rate.mean() - 0.1) < 0.01


def test_costs_beat_a_half_and_match_a_tuner_on_german_credit(api, shared):
    rule, half, tuned = german_credit_costs(api, shared / "uploads" / "german.data", seeds=6).mean(axis=0)
    assert rule <= tuned < half
