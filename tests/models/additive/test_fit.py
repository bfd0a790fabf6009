"""The learnt penalties and their weights, beside the closed forms of a Gaussian model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear, minimize

from models.additive import fit as additive
from models.additive import learner, variances
from models.additive.knots import curves
from models.additive.prior import Prior
from models.families.gaussian import Gaussian
from models.features.category import Category
from models.features.encoder import Encoder
from models.features.number import Number
from models.fitting.data.blocks import Block, InMemory
from models.fitting.penalties import Penalty
from models.fitting.specification import Specification

ROWS = 300
RANDOM = np.random.default_rng(0)
CELLS = np.column_stack((RANDOM.uniform(-3, 3, ROWS), RANDOM.integers(20, size=ROWS)))
Y = np.sin(CELLS[:, 0]) + RANDOM.normal(0, 0.7, 20)[CELLS[:, 1].astype(int)] + RANDOM.normal(0, 0.5, ROWS)
INPUTS = Number("x"), Category("shop", tuple(map(str, range(20))), (0.05,) * 20)
ENCODER = Encoder(INPUTS, splines=tuple(curves(INPUTS, CELLS, ROWS, [0])))
DENSE, CODES, BASIS = ENCODER.encode(CELLS)
SPEC = Specification(Gaussian(), Penalty("learnt"), basis_terms=BASIS.shape[1], levels=(20,))


def fit(signs=(), spec=SPEC, folds=None, target=Y):
    """The results are the fit, its scores, the rows in the prior's coordinates, and the ridge on those."""
    prior = Prior.of(ENCODER, BASIS.mean(axis=0), None, dict(signs), {})
    fitted, (learnt,) = additive.fit_additive(
        InMemory([Block(DENSE, CODES, target, None, folds, BASIS)]), spec, prior
    )
    terms = np.column_stack((np.ones(ROWS), BASIS.toarray(), np.eye(20)[CODES[:, 0]]))
    precisions = variances.VarianceModel(
        prior, learnt.score_scale, np.ones(prior.mixing.shape[1])
    ).precisions(learnt.factors)
    return fitted, terms @ fitted.estimates[:, 0], terms @ prior.mixing, precisions, learnt.dispersion, prior


@pytest.mark.parametrize("sign", [0, 1, -1])
def test_the_weights_are_the_optimum_under_the_learnt_penalty(sign):
    _, scores, matrix, precisions, dispersion, prior = fit({0: sign})
    signs = prior.by_coordinate([group.sign for group in prior.groups])
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    stacked = np.vstack((matrix, np.diag(np.sqrt(precisions * dispersion))))
    optimum = lsq_linear(stacked, np.append(Y, 0 * precisions), bounds, method="bvls", tol=1e-14).x
    np.testing.assert_allclose(scores, matrix @ optimum, atol=2e-3)
    assert np.abs(scores - matrix @ np.linalg.lstsq(matrix, Y)[0]).max() > 0.05


def test_without_pooling_the_variances_maximise_the_marginal_likelihood(monkeypatch):
    monkeypatch.setattr(variances, "_GROUP_PULL", 1e-9)
    monkeypatch.setattr(variances, "_FEW_ROWS", 1e-9)
    monkeypatch.setattr(variances, "_UNEVEN_ROLES", ())
    monkeypatch.setattr(learner, "_MOST_ROUNDS", 100)
    monkeypatch.setattr(learner, "_SETTLED", 1e-6)
    monkeypatch.setattr(learner, "_ROUGH", 1e-9)
    _, _, matrix, precisions, dispersion, prior = fit()
    groups = prior.by_coordinate(range(len(prior.groups)))

    def negative_log_likelihood(logs):
        by_coordinate = np.append(1e4, np.exp(logs[1:]))[groups]  # The intercept's prior is nearly flat.
        covariance = (matrix * by_coordinate) @ matrix.T + np.exp(logs[0]) * np.eye(ROWS)
        return (np.linalg.slogdet(covariance)[1] + Y @ np.linalg.solve(covariance, Y)) / 2

    found = np.log([dispersion, *(1 / precisions[groups == at][0] for at in range(1, len(prior.groups)))])
    best = minimize(negative_log_likelihood, found + 0.5, method="Nelder-Mead")
    assert negative_log_likelihood(found) == pytest.approx(best.fun, abs=0.02)
    assert negative_log_likelihood(found + 0.5) > best.fun + 1


def test_a_fold_hardly_hears_of_its_own_outcomes():
    folds = np.arange(ROWS) % 5
    spec = replace(SPEC, folds=5)
    before = fit(spec=spec, folds=folds)[0]
    after = fit(spec=spec, folds=folds, target=Y + (folds == 0) * 2 * np.cos(3 * CELLS[:, 0]))[0]
    own, *others = np.abs(after.fold_weights - before.fold_weights).max(axis=(1, 2))
    assert own < 0.1 * min(others)
