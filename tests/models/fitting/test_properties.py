"""What must not change a fit, and what must hold at every optimum."""

import pickle
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from models.fitting.data.blocks import InMemory
from models.fitting.data.design import Design
from models.fitting.fit import fit
from models.fitting.memory import memory_needed
from models.fitting.problem import sample_rows
from models.fitting.solvers.hessian import FullHessian
from tests.models.fitting.tables import made_up

KINDS = {
    "linear": {"family": "gaussian"},
    "ridge": {"family": "gaussian", "penalty": "l2", "strength": "auto"},
    "lasso": {"family": "gaussian", "penalty": "l1", "strength": "auto"},
    "wide lasso": {"family": "gaussian", "penalty": "l1", "strength": 0.1, "terms": 400},
    "logistic": {"family": "binomial", "penalty": "l2", "class_weights": "balanced"},
    "probit": {"family": "binomial", "link": "probit"},
    "gompertz": {"family": "binomial", "link": "gompertz", "penalty": "l1"},
    "multinomial": {"family": "multinomial", "penalty": "elasticnet", "strength": (0.1, 1.0)},
    "multilabel": {"family": "multilabel", "link": "cloglog", "penalty": "l2"},
}


@pytest.fixture(params=KINDS)
def table(request):
    return made_up(**KINDS[request.param], levels=(4,), folds=3, seed=len(request.param))


@dataclass
class Elsewhere:
    """Sends the function and its results through pickle, as a cluster would, and counts the passes."""

    blocks: list
    passes: int = 0

    def map(self, function):
        self.passes += 1
        function = pickle.loads(pickle.dumps(function))
        return (pickle.loads(pickle.dumps(function(block))) for block in self.blocks)


def assert_same(left, right):
    for name in "mean", "scale", "weights", "intercept", "estimates", "fold_weights", "fold_intercepts":
        np.testing.assert_allclose(getattr(left, name), getattr(right, name), atol=1e-8, err_msg=name)


def test_shifting_or_rescaling_an_input_changes_no_score(table):
    random, terms = np.random.default_rng(1), table.block.dense.shape[1]
    dense = (table.block.dense + random.normal(size=terms) * 1e5) * 10.0 ** random.integers(-12, 12, terms)
    moved = table.holding(dense=np.asfortranarray(dense))
    fitted, before = moved.fit(), table.fit()
    np.testing.assert_allclose(moved.scores(fitted), table.scores(before), atol=1e-7)
    np.testing.assert_allclose(moved.held_out_scores(fitted), table.held_out_scores(before), atol=1e-7)
    assert not np.allclose(fitted.estimates, before.estimates)


def test_a_weight_of_k_is_k_copies(table):
    counts = np.random.default_rng(2).integers(0, 4, 300)
    weighted = table.holding(weights=counts.astype(float)).fit()
    copied = table.rows(np.repeat(np.arange(300), counts)).fit()
    assert_same(weighted, copied)
    if copied.inference:
        np.testing.assert_allclose(weighted.inference.std_errors, copied.inference.std_errors)
        assert weighted.inference.statistics == pytest.approx(copied.inference.statistics)
    assert np.abs(weighted.weights - table.fit().weights).max() > 1e-3


def test_blocks_change_nothing(table):
    order = np.argsort(table.block.target.reshape(300, -1)[:, 0])
    for count in 3, 20:
        blocks = [table.rows(part).block for part in (order[:0], *np.array_split(order, count))]
        assert_same(fit(Elsewhere(blocks), table.spec), table.fit())


def test_a_fold_s_own_rows_never_reach_its_fit(table):
    table = table.asking(strength=0.1, class_weights=None)
    held, dense = table.block.folds == 1, table.block.dense.copy()
    dense[held] = dense[held] * 3 + 1
    changed = table.holding(dense=dense).fit()
    before, after = table.held_out_scores(table.fit()), table.held_out_scores(changed)
    if table.family == "multinomial":  # Only the differences between its scores mean anything.
        before, after = np.diff(before), np.diff(after)
    np.testing.assert_allclose(after[held], before[held], atol=1e-7)
    assert np.abs(after[~held] - before[~held]).max() > 0.01


def test_estimates_score_as_the_stored_weights_do(table):
    fitted, raw = table.fit(), table.asking(standardize=False).scaled()
    np.testing.assert_allclose(
        fitted.estimates[0] + raw @ fitted.estimates[1:], table.scores(fitted), atol=1e-10
    )


def test_derivatives_match_finite_differences(table):
    block = table.rows(slice(40)).block
    random = np.random.default_rng(3)
    design = Design.of(block.dense[:, :5], block.codes, table.spec.levels)
    design = replace(design, centre=random.normal(size=5), spread=random.uniform(2, 4, 5))
    target, weights = block.target.reshape(40, -1)[None, :, 0], random.random(40)

    def at(theta):
        rows = table.spec.family.derivatives(design.scores(theta)[None], target)
        (hessian,) = FullHessian(np.arange(design.width), share=1.0).measure(design, rows, 0, weights)
        return rows.loss[0] @ weights, design.sums(rows.gradient[0] * weights), hessian

    theta, step = random.normal(size=(2, 3 if table.family == "multinomial" else 1, design.width)) * 0.2
    (_, gradient, hessian), ahead, behind = at(theta), at(theta + 1e-6 * step), at(theta - 1e-6 * step)
    assert (ahead[0] - behind[0]) / 2e-6 == pytest.approx(np.vdot(gradient, step), rel=1e-6)
    np.testing.assert_allclose((ahead[1] - behind[1]).ravel() / 2e-6, hessian @ step.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("newton", {"family": "binomial", "rows": 100, "terms": 2000}),
        ("newton", {"family": "multinomial", "rows": 80, "terms": 600}),
        ("newton", {"family": "binomial", "rows": 10_000, "terms": 30}),
        ("newton", {"family": "binomial", "rows": 8000, "levels": (1500, 30), "strength": 3.0}),
        (
            "newton",
            {
                "family": "multinomial",
                "rows": 3000,
                "levels": (600,),
                "strength": 3.0,
                "penalty": "elasticnet",
            },
        ),
        ("lbfgs", {"family": "multinomial", "rows": 5000, "levels": (1200,), "strength": 3.0}),
        ("lbfgs", {"family": "gaussian", "rows": 8000, "levels": (3000, 10), "strength": 2e-5}),
    ],
)
def test_large_sparse_fits_meet_the_conditions_for_an_optimum(solver, options):
    table = made_up(**{"penalty": "l1"} | options)
    block, spec, fitted = table.block, table.spec, table.fit()
    by_score = spec.family.derivatives(table.scores(fitted).T[None], block.target[None]).gradient[0]
    design = replace(
        Design.of(block.dense, block.codes, spec.levels), centre=fitted.mean, spread=fitted.scale
    )
    strength = spec.penalty.strength
    summed_lambda = strength * len(block.dense) if table.family == "gaussian" else 1 / strength
    gradient = design.sums(by_score).T / summed_lambda
    pull, used = (
        (gradient[1:] + (1 - spec.penalty.l1_ratio) * fitted.weights) / spec.penalty.l1_ratio,
        fitted.weights != 0,
    )
    assert fitted.solver == solver
    assert fitted.converged and used.any() and not used.all()
    assert np.abs(gradient[0]).max() < 1e-4 and np.abs(pull[~used]).max() < 1 + 1e-4
    np.testing.assert_allclose(pull[used], -np.sign(fitted.weights[used]), atol=1e-4)


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_start_from_a_sample_changes_nothing_even_if_it_missed_an_outlier(link):
    table = made_up("binomial", rows=1000, terms=3, levels=(3,), link=link)
    counts = np.full(1000, 60)
    table.block.dense[1] *= 200
    table.block.target[1], counts[1] = 0, 1
    for side in 1, -1:
        table.block.dense[1] *= side
        many = table.rows(np.repeat(np.arange(1000), counts)).fit()
        assert many.converged and sample_rows(counts.sum(), 4) < counts.sum()
        assert_same(many, table.holding(weights=counts.astype(float)).fit())


def test_threads_change_nothing_and_are_handed_back():
    table = made_up("binomial", rows=70_000, terms=3, penalty="l2")
    with threadpool_limits(1):
        alone = table.fit()
    with threadpool_limits(2):
        before = threadpool_info()
        assert_same(table.fit(), alone)
        assert threadpool_info() == before


@pytest.mark.parametrize(("kind", "most"), [("lasso", 1), ("ridge", 1), ("linear", 2), ("logistic", 14)])
def test_folds_and_paths_need_few_passes(kind, most):
    table = made_up(**KINDS[kind], rows=20_000, terms=30, folds=5)
    source = Elsewhere([table.block])
    assert fit(source, table.spec).converged and source.passes <= most


@pytest.mark.parametrize(
    "options",
    [
        {"family": "gaussian", "rows": 2000, "terms": 400, "folds": 5},
        {"family": "gaussian", "rows": 100, "terms": 3000, "penalty": "l2", "strength": "auto", "folds": 5},
        {"family": "multinomial", "rows": 3000, "terms": 30, "classes": 10, "penalty": "l2", "folds": 3},
        {"family": "binomial", "rows": 300, "terms": 900, "penalty": "l2", "strength": "auto", "folds": 3},
        {"family": "multinomial", "rows": 300, "terms": 900, "classes": 10, "penalty": "l2"},
        {"family": "binomial", "rows": 10_000, "levels": (5000,), "penalty": "l2", "folds": 5},
    ],
)
def test_the_memory_estimate_is_a_close_upper_bound(options):
    table = made_up(**options)
    tracemalloc.start()
    try:
        fit(InMemory([table.block]), table.spec)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < memory_needed(table.spec, *table.block.dense.shape) < 5 * peak
