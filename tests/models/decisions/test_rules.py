import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from models.decisions import rules
from models.decisions.sweep import sweep
from models.errors import Refusal


@pytest.fixture(params=["plain", "weighted"])
def rows(request):
    rng = np.random.default_rng(1)
    scores = rng.integers(1, 25, 600) / 25
    weights = rng.uniform(0.2, 3, 600) if request.param == "weighted" else np.ones(600)
    return scores, rng.random(600) < scores**2, weights


def each_threshold(rows, oracle, **options):
    scores, truth, weights = rows
    return {t: oracle(truth, scores >= t, sample_weight=weights, **options) for t in np.unique(scores)}


def next_score(rows, threshold):
    return rows[0][rows[0] >= threshold].min()


@pytest.mark.parametrize(
    ("measure", "oracle", "options"),
    [
        ("f1", metrics.f1_score, {}),
        ("f_beta", metrics.fbeta_score, {"beta": 3.0}),
        ("accuracy", metrics.accuracy_score, {}),
        ("balanced_accuracy", metrics.balanced_accuracy_score, {}),
        ("mcc", metrics.matthews_corrcoef, {}),
    ],
)
def test_maximize_finds_what_trying_every_threshold_finds(rows, measure, oracle, options):
    tried = each_threshold(rows, oracle, **options)
    found = tried[next_score(rows, rules.maximize(sweep(*rows), measure, **options))]
    assert found == max(tried.values()) > np.median(list(tried.values()))


def test_a_least_recall_or_precision_gets_the_most_of_the_other(rows):
    recall, precision = (
        each_threshold(rows, metrics.recall_score),
        each_threshold(rows, metrics.precision_score),
    )
    assert rules.min_recall(sweep(*rows), 0.9) == max(
        (t for t in recall if recall[t] >= 0.9), key=precision.get
    )
    chosen = rules.min_precision(sweep(*rows), 0.7)
    assert precision[chosen] >= 0.7
    assert recall[chosen] == max(recall[t] for t in recall if precision[t] >= 0.7) < 1


def test_the_cheapest_threshold_is_the_cheapest(rows):
    scores, truth, weights = rows
    cost = {t: weights @ np.where(scores >= t, ~truth, 5 * truth) for t in np.unique(scores)}
    assert next_score(rows, rules.cheapest(sweep(*rows), 1, 5)) == min(cost, key=cost.get)


def test_a_flag_rate_never_splits_a_tie(rows):
    scores, _, weights = rows
    rate = {t: np.average(scores >= t, weights=weights) for t in np.unique(scores)}
    assert rules.max_flag_rate(sweep(*rows), 0.1) == min(t for t in rate if rate[t] <= 0.1)
    assert rules.max_flag_rate(sweep(*rows), 0.01) > scores.max()


def test_separated_classes_are_cut_in_the_middle():
    swept = sweep(np.repeat([0.1, 0.7], 20), np.repeat([False, True], 20))
    assert rules.maximize(swept, "f1") == pytest.approx(0.4)


def test_break_even_undoes_class_weights():
    assert rules.break_even(1, 5) == 1 / 6
    odds = 3.0 * (1 / 6) / (5 / 6)
    assert rules.break_even(1, 5, odds_factor=3.0) == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize(
    ("rule", "scores", "positives", "words"),
    [
        (lambda swept: rules.min_recall(swept, 0.95, 0.95), np.linspace(0, 1, 100), 50, "59 positive rows"),
        (lambda swept: rules.min_precision(swept, 0.9), np.linspace(0, 1, 100), 50, "The highest is 0.5"),
        (lambda swept: rules.maximize(swept, "f1"), np.linspace(0, 1, 100), 3, "there are 3 and 97"),
        (lambda swept: rules.maximize(swept, "mcc"), np.full(100, 0.5), 50, "the same score"),
        (lambda swept: rules.max_flag_rate(swept, 0.001), np.linspace(0, 1, 100), 50, "1,000 rows"),
        (lambda swept: rules.max_flag_rate(swept, 0.1), np.repeat([0.2, 1.0], 50), 50, "flags 0.5"),
    ],
)
def test_a_rule_that_cannot_be_met_says_why(rule, scores, positives, words):
    with pytest.raises(Refusal) as caught:
        rule(sweep(scores, np.arange(100) < positives))
    assert words in caught.value.detail


def test_a_confidence_holds_on_the_population_about_that_often():
    """Scores are normal on the logit scale, so a threshold's true recall and precision are known."""
    rng, truth = np.random.default_rng(2), np.arange(1000) < 300

    def truly(threshold):
        recall, alarms = stats.norm.sf(np.log(threshold / (1 - threshold)) - np.array([2.0, 0.0]))
        return recall, 0.3 * recall / (0.3 * recall + 0.7 * alarms)

    held = []
    for _ in range(400):
        swept = sweep(expit(rng.normal(2.0 * truth)), truth)
        held.append(
            [truly(rules.min_recall(swept, 0.9, sure))[0] >= 0.9 for sure in (0.95, None)]
            + [truly(rules.min_precision(swept, 0.7, sure))[1] >= 0.7 for sure in (0.95, None)]
        )
    sure_recall, bare_recall, sure_precision, bare_precision = np.mean(held, axis=0)
    assert min(sure_recall, sure_precision) >= 0.93
    assert max(bare_recall, bare_precision) < 0.7
