import numpy as np
import pytest

from models.evaluation.splits import TEST, at_random, by_group, by_time

seeds = pytest.mark.parametrize("seed", range(8))


@seeds
def test_every_part_gets_its_share_of_every_class(seed):
    strata = np.random.default_rng(seed).choice(4, size=503, p=[0.7, 0.2, 0.09, 0.01])
    parts = at_random(strata, 0.2, 5, seed)
    assert (parts == TEST).sum() == 101
    assert np.ptp(np.bincount(parts[parts != TEST])) <= 1
    for stratum in np.unique(strata):
        own = parts[strata == stratum]
        assert abs((own == TEST).sum() - 0.2 * len(own)) < 1
        assert np.ptp(np.bincount(own[own != TEST], minlength=5)) <= 1


def test_the_seed_decides():
    first, again, other = (at_random(np.zeros(50, int), 0.2, 5, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_class_always_keeps_a_training_row():
    parts = at_random(np.array([0, 0, 0, 0, 1, 2, 2]), 0.9, 5, 0)
    assert sorted(parts) == [TEST] * 4 + [0, 1, 2]
    assert parts[4] != TEST


@seeds
def test_a_group_stays_together_and_rare_classes_are_spread(seed):
    groups = np.random.default_rng(seed).integers(50, size=1000)
    strata = (groups < 10) & (np.arange(1000) % 2 == 0)
    parts = by_group(groups.astype(float), strata.astype(int), 0.2, 4, seed)
    assert len(set(zip(groups, parts, strict=True))) == 50
    assert len(set(groups[parts == TEST])) == 10
    assert set(parts[strata]) == {TEST, 0, 1, 2, 3}


def test_a_row_without_a_group_is_one_by_itself():
    parts = by_group(np.array([7.0] * 4 + [np.nan] * 4), np.zeros(8, int), 0, 5, 0)
    assert (len(set(parts[:4])), len(set(parts))) == (1, 5)


@seeds
def test_parts_follow_one_another_in_time_and_no_moment_is_cut(seed):
    times = np.random.default_rng(seed).integers(60, size=600).astype(float)
    parts = by_time(times, 0.25, 2)
    spans = [times[parts == part] for part in (2, 1, 0, TEST)]
    assert all(spans[at].max() < spans[at + 1].min() for at in range(3))
    assert all(abs(len(span) - 150) < 20 for span in spans)


def test_one_moment_cannot_be_split():
    assert by_time(np.ones(9), 0.2, 5).tolist() == [0] * 9
    assert by_time(np.arange(4.0), 0, 0).tolist() == [0] * 4
