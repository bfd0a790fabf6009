"""Each family is held to SciPy's distributions, and its derivatives to finite differences."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from models.families.binomial import Binomial
from models.families.gaussian import Gaussian
from models.families.links import LINKS
from models.families.multilabel import Multilabel
from models.families.multinomial import Multinomial

CLASSIFIERS = {name: Binomial(link) for name, link in LINKS.items()} | {"multinomial": Multinomial(4)}
FAMILIES = CLASSIFIERS | {"gaussian": Gaussian()}


def scores_and_target(family):
    random = np.random.default_rng(0)
    target = random.integers(0, family.classes, (1, 50)) if family.classes else random.normal(size=(1, 50))
    return random.normal(size=(2, family.outputs, 50)), target


@pytest.mark.parametrize("name", FAMILIES)
def test_the_loss_is_the_negative_log_likelihood_of_the_prediction(name):
    family = FAMILIES[name]
    scores, target = scores_and_target(family)
    predicted = family.predict(scores[1].T)
    if family.classes:
        right = -stats.multinomial.logpmf(np.eye(family.classes)[target[0]], 1, predicted)
    else:
        right = stats.norm.logpdf(0) - stats.norm.logpdf(target[0], predicted)
    np.testing.assert_allclose(family.derivatives(scores, target).loss[1], right, atol=1e-9)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_derivatives_match_finite_differences(name):
    family = FAMILIES[name]
    scores, target = scores_and_target(family)
    here = family.derivatives(scores, target)
    assert (here.coupling is not None) == family.coupled_outputs
    for output, step in enumerate(1e-6 * np.eye(family.outputs)[..., None]):
        ahead = family.derivatives(scores + step, target)
        behind = family.derivatives(scores - step, target)
        column = -here.coupling * here.coupling[:, [output]] if family.coupled_outputs else 0 * scores
        column[:, output] = here.hessian[:, output]
        np.testing.assert_allclose((ahead.loss - behind.loss) / 2e-6, here.gradient[:, output], atol=1e-7)
        np.testing.assert_allclose((ahead.gradient - behind.gradient) / 2e-6, column, atol=1e-7)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_information_is_the_hessian_averaged_over_the_classes(name):
    family = CLASSIFIERS[name]
    scores, target = scores_and_target(family)
    chances = family.predict(scores[0].T).T
    hessians = [family.derivatives(scores, 0 * target + each).hessian[0] for each in range(family.classes)]
    right = np.einsum("cr,cor->or", chances, hessians)
    np.testing.assert_allclose(family.information(scores, target).hessian[0], right, atol=1e-12)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_null_scores_predict_the_shares_of_the_classes(name):
    family = CLASSIFIERS[name]
    shares = np.random.default_rng(1).dirichlet(np.ones(family.classes))
    np.testing.assert_allclose(family.predict(family.null_scores(shares)[None])[0], shares)


def test_each_label_is_predicted_as_a_binomial_s_positive_class():
    scores = np.random.default_rng(2).normal(size=(20, 3))
    alone = [Binomial(LINKS["cloglog"]).predict(column[:, None])[:, 1] for column in scores.T]
    assert np.array_equal(Multilabel(LINKS["cloglog"], label_count=3).predict(scores).T, alone)


def test_a_model_loads_nothing_that_only_fitting_needs():
    script = "import sys, models.model; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "models.families.multinomial" in loaded
    assert not loaded & {"sklearn", "scipy.linalg", "scipy.sparse", "models.fitting"}
