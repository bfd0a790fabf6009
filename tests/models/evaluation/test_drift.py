import numpy as np
import pytest
from scipy import stats

from models.evaluation.drift import Baseline, Drift
from models.features.category import Category
from models.features.number import Number

DECILES = tuple(stats.norm.ppf(np.arange(1, 10) / 10))
BASELINE = Baseline(
    [
        Number("x", low=-3.0, high=3.0, cuts=DECILES, shares=(0.1,) * 10),
        Category("plan", ("a", "b", None), (0.2, 0.6, 0.2)),
        Number("imported"),
    ]
)


def cells(rng, rows, shift=0.0, plans=(0.25, 0.75, 0, 0)):
    return np.column_stack([rng.normal(shift, 1, rows), rng.choice(4, rows, p=plans), rng.normal(9, 1, rows)])


def drift(sent):
    found = BASELINE.training_shares.drift(BASELINE.bins(sent, np.ones(len(sent))), 1.0)
    return list(map(Drift, *found))


def test_the_index_is_the_textbook_one():
    sent = cells(np.random.default_rng(0), 50_000, shift=0.7, plans=(0.6, 0.4, 0, 0))
    live = np.histogram(sent[:, 0], [-np.inf, *DECILES, np.inf])[0] / len(sent)
    plans = np.bincount(sent[:, 1].astype(int)) / len(sent)
    x, plan, imported = drift(sent)
    assert x.psi == pytest.approx(((live - 0.1) * np.log(live / 0.1)).sum(), rel=1e-3)
    assert plan.psi == pytest.approx(((plans - [0.25, 0.75]) * np.log(plans / [0.25, 0.75])).sum(), rel=1e-3)
    assert x.shifted and plan.shifted
    assert np.isnan(imported.psi) and not imported.shifted


@pytest.mark.parametrize("rows", [1, 5, 20, 100, 1000])
def test_chance_alone_raises_no_alarm(rows):
    rng = np.random.default_rng(rows)
    assert sum(one.shifted for _ in range(200) for one in drift(cells(rng, rows))) <= 1


def test_a_new_level_is_drift_and_a_missing_value_is_not():
    rng = np.random.default_rng(0)
    assert drift(cells(rng, 500, plans=(0.2, 0.6, 0, 0.2)))[1].shifted
    sent = cells(rng, 2000)
    sent[::2] = np.nan
    assert [one.psi < 0.05 for one in drift(sent)[:2]] == [True, True]


def test_a_thousand_levels_share_few_bins():
    shares = 1 / np.arange(1000, 0, -1)
    baseline = Baseline([Category("zip", tuple(map(str, range(1000))), tuple(shares / shares.sum()))])
    sent = np.random.default_rng(0).choice(1000, (2000, 1), p=shares / shares.sum()).astype(float)
    bins = baseline.bins(sent, np.ones(2000))
    assert len(bins) < 20 and baseline.training_shares.drift(bins, 1.0).psi[0] < 0.05


def test_faults_are_counted_by_input():
    sent = np.array([[3.0, 0, 1e9], [3.1, 3, np.nan], [-4, np.nan, np.nan]])
    assert BASELINE.faults(sent).tolist() == [[0, 1, 2], [2, 1, 0]]
    assert BASELINE.faults(np.asfortranarray(sent)).tolist() == [[0, 1, 2], [2, 1, 0]]
