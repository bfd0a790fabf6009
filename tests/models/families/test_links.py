import numpy as np
import pytest
from scipy import stats

from models.families.links import LINKS
from models.families.multinomial import softmax

DISTRIBUTIONS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "gompertz": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
}
SCORES = np.concatenate((np.linspace(-30, 30, 121), [-200, 200]))
EXTREMES = np.array([-1.7e308, -1e6, -800, 0, 800, 1e6, 1.7e308])

each_link = pytest.mark.parametrize("name", LINKS)


@each_link
def test_both_sides_are_exact_far_into_the_tails(name):
    link, right = LINKS[name], DISTRIBUTIONS[name]
    pair = link.both_probabilities(SCORES[:, None])
    np.testing.assert_allclose(pair, np.column_stack((right.sf(SCORES), right.cdf(SCORES))), rtol=1e-12)
    assert (link.probability(SCORES) == pair[:, 1]).all()
    assert not np.allclose(1 - pair[:, 1], pair[:, 0], rtol=0.1, atol=0)


@each_link
def test_score_inverts_probability(name):
    link, shares = LINKS[name], np.array([1e-12, 0.01, 0.5, 0.99])
    np.testing.assert_allclose(link.probability(link.score(shares)), shares, rtol=1e-12)


@each_link
@pytest.mark.parametrize("positive", [False, True])
def test_log_loss_and_its_derivatives(name, positive):
    link, right, sides = LINKS[name], DISTRIBUTIONS[name], np.full(len(SCORES), positive)
    values, first, second = link.log_loss(SCORES, sides)
    np.testing.assert_allclose(values, -(right.logcdf if positive else right.logsf)(SCORES), rtol=1e-12)
    ahead, behind = link.log_loss(SCORES + 1e-5, sides), link.log_loss(SCORES - 1e-5, sides)
    np.testing.assert_allclose((ahead[0] - behind[0]) / 2e-5, first, rtol=1e-5)
    np.testing.assert_allclose((ahead[1] - behind[1]) / 2e-5, second, rtol=1e-5, atol=1e-10)


@each_link
def test_any_finite_score_gives_probabilities_whatever_its_batch(name):
    scores = np.concatenate((EXTREMES, SCORES))[:, None]
    pair = LINKS[name].both_probabilities(scores)
    np.testing.assert_allclose(pair.sum(axis=1), 1, rtol=1e-15)
    assert (pair == np.vstack([LINKS[name].both_probabilities(row[None]) for row in scores])).all()


def test_the_sigmoid_s_familiar_values():
    logit = LINKS["logit"]
    found = logit.probability(np.array([-6.0, -1, 0, 1, 6]))
    assert list(found) == pytest.approx([0.0025, 0.269, 0.5, 0.731, 0.9975], abs=6e-5)
    losses = logit.log_loss(logit.score(np.array([0.9, 0.5, 0.1, 0.01])), np.full(4, True))[0]
    assert list(losses.round(3)) == [0.105, 0.693, 2.303, 4.605]


def test_softmax_survives_any_finite_scores():
    np.testing.assert_allclose(softmax(np.log([[1.0, 2.0, 5.0]])), [[0.125, 0.25, 0.625]], rtol=1e-15)
    assert softmax(EXTREMES[None]).tolist() == [[0, 0, 0, 0, 0, 0, 1]]
