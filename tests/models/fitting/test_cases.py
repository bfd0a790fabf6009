"""Small tables whose right answer is known, each standing for a kind of trouble."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from models.errors import Refusal
from models.families.links import LINKS
from models.fitting.data.blocks import InMemory
from models.fitting.fit import fit
from tests.models.fitting.tables import Table, made_up


def refusal(table):
    with pytest.raises(Refusal) as raised:
        table.fit()
    return raised.value


class TestGradientDescent:
    one_point = Table.of(
        "gaussian", [2], [6.0], fit_intercept=False, standardize=False, solver="gradient_descent"
    )

    def test_steps_as_worked_by_hand(self):
        fits = [self.one_point.asking(learning_rate=0.01, max_iter=steps).fit() for steps in (1, 2, 3, 4)]
        weights = [fitted.weights.item() for fitted in fits]
        assert weights == pytest.approx([0.24, 0.4608, 0.6639, 0.8508], abs=5e-5)
        assert fits[-1].history == pytest.approx([(2 * weight - 6) ** 2 for weight in weights])
        assert fits[-1].iterations == 4 and not fits[-1].converged and fits[-1].inference is None

    @pytest.mark.parametrize(("steps", "weight"), [(1, 7.2), (2, -2.88), (3, 11.232)])
    def test_too_high_a_rate_is_refused(self, steps, weight):
        refused = refusal(self.one_point.asking(learning_rate=0.3, max_iter=steps))
        assert refused.code == "diverged" and "Lower learning_rate" in refused.detail
        assert f"{(2 * weight - 6) ** 2:.6g}" in refused.detail

    def test_an_overflow_is_divergence(self):
        assert refusal(self.one_point.asking(learning_rate=1e300)).code == "diverged"

    @pytest.mark.parametrize(
        ("family", "penalty"),
        [("gaussian", "none"), ("gaussian", "l1"), ("binomial", "l2"), ("multinomial", "elasticnet")],
    )
    def test_ends_where_the_default_solver_does(self, family, penalty):
        table = made_up(family, terms=3, penalty=penalty, strength=0.1, folds=2, indicators=(0,))
        table.block.dense[:, 0] = table.block.dense[:, 0] > np.median(table.block.dense[:, 0])
        descended, right = table.asking(solver="gradient_descent").fit(), table.fit()
        assert descended.solver == "gradient_descent" != right.solver
        assert descended.converged and descended.iterations > 20
        assert (np.diff(descended.history) < 1e-14).all()
        np.testing.assert_allclose(descended.estimates, right.estimates, atol=1e-5)
        np.testing.assert_allclose(descended.fold_weights, right.fold_weights, atol=1e-5)


class TestSeparation:
    @pytest.mark.parametrize("link", LINKS)
    @pytest.mark.parametrize(("x", "y"), [([1, 2, 3, 4], [0, 0, 1, 1]), ([0, 0, 0, 1, 1], [0, 1, 0, 1, 1])])
    def test_is_named_without_a_penalty_and_harmless_with_one(self, x, y, link):
        table = Table.of("binomial", x, y, link=link)
        fitted = table.fit()
        assert not fitted.converged and fitted.diagnosis.separating == (0,) and fitted.inference is None
        assert np.isfinite(fitted.estimates).all()
        for strength in 1.0, 1e9:
            fitted = table.asking(penalty="l2", strength=strength).fit()
            assert fitted.converged and not fitted.diagnosis.separating and 0 < fitted.weights.item() < 100

    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    @pytest.mark.parametrize(("rows", "levels"), [(300, 5), (20_000, 30), (20_000, 1050)])
    def test_a_level_with_one_outcome(self, family, rows, levels):
        table = made_up(family, rows=rows, levels=(levels,))
        block = table.block
        block.codes[: 3 * levels, 0] = np.arange(3 * levels) // 3  # Every level sees every class.
        block.target[: 3 * levels] = np.arange(3 * levels) % (3 if family == "multinomial" else 2)
        assert levels > 1000 or table.fit().converged
        block.target[block.codes[:, 0] == 3] = 1
        fitted = table.fit()
        assert not fitted.converged and fitted.diagnosis.separating == (6 + 3,)

    @pytest.mark.parametrize("gap", [1, 1e-2, 1e-4])
    def test_rows_of_both_classes_on_the_boundary(self, gap):
        fitted = Table.of("binomial", [-5, 2 - gap, 2, 2, 2, 2 + gap, 30], [0, 0, 0, 1, 1, 1, 1]).fit()
        assert not fitted.converged and fitted.diagnosis.separating == (0,)

    def test_is_not_claimed_by_gradient_descent_either(self):
        table = Table.of("binomial", [1, 2, 3, 4], [0, 0, 1, 1], solver="gradient_descent", max_iter=200)
        assert not table.asking(learning_rate=1e3).fit().converged

    def test_xor_needs_its_product(self):
        a, b = np.tile([0, 0, 1, 1], 3), np.tile([0, 1, 0, 1], 3)
        plain = Table.of("binomial", np.column_stack((a, b)), a ^ b)
        assert plain.fit().converged and np.abs(plain.scores()).max() < 1e-9
        crossed = Table.of("binomial", np.column_stack((a, b, a * b)), a ^ b)
        assert 2 in crossed.fit().diagnosis.separating
        assert list(crossed.scores()[:, 0] > 0) == list(a != b)

    @pytest.mark.parametrize("outlier", [1e3, 1e6])
    def test_an_outlier_is_not_mistaken_for_it(self, outlier):
        table = made_up("binomial", terms=1)
        right = table.fit().estimates
        side = int(right[1, 0] > 0)
        extended = Table.of(
            "binomial", [*table.block.dense[:, 0], outlier], [*table.block.target, side]
        ).fit()
        assert extended.converged
        np.testing.assert_allclose(extended.estimates, right, rtol=1e-6)

    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    @pytest.mark.parametrize("rows", [5000, 50_000])
    def test_nor_is_a_rare_flag_on_a_rare_class(self, family, rows):
        table = made_up(family, rows, terms=24)
        dense, target, classes = table.block.dense, table.block.target, 3 if family == "multinomial" else 2
        target[dense[:, 0] < np.quantile(dense[:, 0], 0.9)] = 0
        target[20:50] = np.arange(30) % classes
        dense[:, -1] = np.arange(rows) < 6
        dense[:6], target[:6] = dense[dense[:, 0].argsort()[rows // 10]], np.arange(6) % classes
        dense[:6, -1] = 1
        fitted = table.fit()
        assert fitted.converged and not fitted.diagnosis.separating
        assert (
            np.abs(table.scores(fitted)[:6]).max() < 1e-6
        )  # Six equal rows, evenly split among the classes.


class TestCollinearity:
    @pytest.mark.parametrize(
        ("family", "solver"), [("gaussian", "auto"), ("gaussian", "newton"), ("binomial", "auto")]
    )
    def test_celsius_and_kelvin_share_one_weight(self, family, solver):
        table = made_up(family, terms=2, solver=solver)
        dense = table.block.dense
        alone, both = table.fit(), table.holding(dense=np.column_stack((dense, dense[:, 0] + 273.15))).fit()
        assert both.converged and both.diagnosis.collinear == ((0, 2),) and not alone.diagnosis.collinear
        np.testing.assert_allclose(both.estimates[[1, 3], 0], alone.estimates[1, 0] / 2, rtol=1e-8)
        assert list(np.isnan(both.inference.std_errors[:, 0])) == [True, True, False, True]
        assert both.inference.std_errors[2] == pytest.approx(alone.inference.std_errors[2])
        assert both.inference.statistics["aic"] == pytest.approx(alone.inference.statistics["aic"])

    def test_a_time_in_two_units(self):
        random = np.random.default_rng(0)
        milliseconds = 1.7e12 + random.uniform(0, 1e5, 50)
        fitted = Table.of(
            "gaussian", np.column_stack((milliseconds, milliseconds / 1000)), random.normal(size=50)
        ).fit()
        assert fitted.weights[0, 0] == pytest.approx(fitted.weights[1, 0], rel=1e-5)

    @pytest.mark.parametrize("family", ["gaussian", "binomial"])
    def test_year_and_its_square_under_a_penalty(self, family):
        table = made_up(family, rows=5000, terms=2, penalty="l2")
        year = 1990.0 + np.arange(5000) % 31
        for values, groups in (year, ((2, 3),)), (year - 2005, ()):
            dense = np.column_stack((table.block.dense, values, values**2))
            assert table.holding(dense=dense).fit().diagnosis.collinear == groups

    @pytest.mark.parametrize("standardize", [True, False])
    @pytest.mark.parametrize("terms", [30, 400])
    def test_more_terms_than_rows_give_the_least_norm(self, terms, standardize):
        table = made_up("gaussian", rows=20, terms=terms, standardize=standardize)
        matrix, fitted = table.scaled(), table.fit()
        right = np.linalg.lstsq(matrix - matrix.mean(axis=0), table.block.target, rcond=1e-10)[0]
        np.testing.assert_allclose(fitted.weights[:, 0], right, atol=1e-9)
        assert fitted.diagnosis.collinear
        assert fitted.solver == ("wide_least_squares" if terms == 400 else "least_squares")

    def test_an_l1_penalty_on_hundreds_of_equal_columns(self):
        dense = np.random.default_rng(0).random((4, 400)) > 0.7
        options = {"penalty": "l1", "strength": 10.0, "standardize": False, "link": "probit"}
        fitted = Table.of("binomial", dense, [1, 0, 0, 1], **options).fit()
        assert fitted.converged and fitted.iterations < 20 and fitted.weights.any()

    def test_a_weak_penalty_on_columns_that_share_a_large_offset(self):
        """With no intercept to absorb the offset, the Hessian is singular to the last digits."""
        table = made_up(
            "binomial", 60, 50, penalty="l2", strength=1e4, standardize=False, fit_intercept=False
        )
        dense, sides = table.block.dense + 1e6, 2 * table.block.target - 1
        right = np.zeros(50)
        for _ in range(100):  # Half steps of Newton's method, by least squares, which squares nothing.
            missed = expit(-sides * (dense @ right))
            roots = np.sqrt(missed * (1 - missed))
            system = np.vstack((dense * roots[:, None], np.eye(50) / 100))
            right += np.linalg.lstsq(system, np.append(sides * missed / roots, -right / 100), rcond=0)[0] / 2
        fitted = table.holding(dense=dense).fit()
        assert fitted.converged and np.abs(right).max() > 0.1
        np.testing.assert_allclose(fitted.weights[:, 0], right, atol=1e-4)

    @pytest.mark.parametrize("penalty", ["none", "l2"])
    @pytest.mark.parametrize(("rows", "terms"), [(300, 6), (3000, 40)])
    def test_no_intercept_and_offsets_near_ten_million(self, rows, terms, penalty):
        table = made_up("binomial", rows, terms, penalty=penalty, standardize=False, fit_intercept=False)
        dense = table.block.dense + 1e7
        ridge = np.eye(terms) * (penalty == "l2")
        right = np.zeros(terms)
        for _ in range(40):
            chances = expit(dense @ right)
            roots = np.sqrt(chances * (1 - chances))
            residuals = np.append((table.block.target - chances) / roots, -ridge @ right)
            right += np.linalg.lstsq(np.vstack((dense * roots[:, None], ridge)), residuals, rcond=0)[0] / 2
        fitted = table.holding(dense=dense).fit()
        assert fitted.converged and fitted.iterations < 20 and np.abs(right).max() > 0.1
        np.testing.assert_allclose(fitted.weights[:, 0], right, atol=1e-7)

    def test_a_lasso_on_repeated_columns(self):
        table = made_up("gaussian", levels=(3,), penalty="l1", strength=0.01)
        doubled = table.holding(dense=np.tile(table.block.dense, 2), codes=np.tile(table.block.codes, 2))
        doubled = doubled.asking(levels=(3, 3))
        assert doubled.fit().converged
        np.testing.assert_allclose(doubled.scores(), table.scores(), atol=1e-9)


@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_a_constant_weighs_nothing_and_a_tiny_term_counts(penalty):
    dense = [[0.1, 1e-12, 0.3], [0.1, 2e-12, 0.1 + 0.2], [0.1, 3e-12, 0.3]]
    fitted = Table.of("gaussian", dense, [1.0, 2.0, 3.0], penalty=penalty, strength=1e-12).fit()
    assert fitted.diagnosis.constant == (0, 2) and list(fitted.scale[[0, 2]]) == [1, 1]
    assert list(fitted.estimates[1:, 0]) == [0, pytest.approx(1e12), 0]


@pytest.mark.parametrize("options", [{}, {"solver": "newton"}, {"penalty": "l1", "strength": 1e-12}])
def test_a_huge_offset_costs_no_digits(options):
    table = Table.of("gaussian", 1.7e12 + np.arange(4), [5.0, 7.0, 9.0, 11.0], **options)
    assert table.fit().estimates[1, 0] == pytest.approx(2, rel=1e-10)
    np.testing.assert_allclose(table.scores()[:, 0], [5, 7, 9, 11], atol=1e-9)


def test_the_scaler_is_weighted_and_leaves_indicators_alone():
    dense = [[1, 0], [2, 1], [1e6, 1], [4, 1]]
    fitted = Table.of("gaussian", dense, [1.0, 2, 3, 5], weights=[4, 1, 0, 2], indicators=(1,)).fit()
    assert list(fitted.mean) == [2, 0]
    assert list(fitted.scale) == [pytest.approx(np.std([1, 1, 1, 1, 2, 4, 4])), 1]


@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
@pytest.mark.parametrize("rare", [0, 2])
def test_a_class_with_one_row_upsets_no_fold(penalty, rare):
    target = [2 - rare, 1] * 6 + [rare]
    table = Table.of(
        "multinomial", np.arange(13) * 5 % 13, target, classes=3, penalty=penalty, strength="auto", folds=5
    )
    fitted = table.fit()
    held = softmax(table.held_out_scores(fitted), axis=1)
    assert fitted.converged and np.isfinite(held).all() and held[-1, rare] < 1e-6 < held[0, rare]


def test_classes_with_no_rows_cost_no_iterations():
    table = made_up("multinomial", rows=12, terms=30, classes=9, penalty="l2")
    fitted = table.fit()
    assert len(set(table.block.target)) < 9 and fitted.converged and fitted.iterations < 20


def test_a_fold_left_with_one_class_predicts_it():
    table = Table.of("binomial", np.arange(6), [0, 0, 1, 0, 0, 0], penalty="l2", folds=3)
    assert expit(table.held_out_scores(table.fit())[2, 0]) < 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
def test_with_nothing_to_learn_from_only_the_intercept_is_fitted(family, penalty):
    target = np.arange(12) % (3 if family == "multinomial" else 2)
    for dense in np.ones((12, 1)), np.ones((12, 0)):
        table = Table.of(family, dense, target, classes=3, penalty=penalty, strength="auto", folds=3)
        fitted = table.fit()
        assert fitted.converged and not fitted.weights.any()
        np.testing.assert_allclose(fitted.intercept, 0.5 if family == "gaussian" else 0, atol=1e-12)


@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
def test_a_constant_target_is_predicted_exactly(penalty):
    table = made_up("gaussian", penalty=penalty, strength="auto", folds=3).holding(target=np.full(300, 0.1))
    fitted = table.fit()
    assert fitted.intercept[0] == 0.1 and not fitted.weights.any()
    assert penalty != "none" or fitted.inference.statistics["r2"] is None


def test_the_reference_class_holds_zeros_and_changes_no_probability():
    table = made_up("multinomial")
    other = table.asking(reference_class=2)
    assert not other.fit().estimates[:, 2].any() and table.fit().estimates[:, 2].all()
    np.testing.assert_allclose(softmax(other.scores(), axis=1), softmax(table.scores(), axis=1), atol=1e-10)


def test_running_out_of_iterations_is_not_convergence():
    table = made_up("binomial", penalty="l2")
    stopped, finished = table.asking(max_iter=2).fit(), table.fit()
    assert (stopped.converged, stopped.iterations) == (False, 2)
    assert finished.converged and finished.history[:2] == stopped.history
    assert (np.diff(finished.history) < 1e-14).all()


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_chosen_strength_has_the_descent_of_a_given_one(penalty):
    table = made_up("binomial", penalty=penalty, strength="auto", folds=3)
    chosen = table.fit()
    assert chosen.history[0] > 1.001 * chosen.history[-1]
    assert chosen.history == pytest.approx(table.asking(strength=chosen.strength).fit().history)


def test_what_cannot_be_fitted_is_refused():
    assert refusal(Table.of("binomial", [1, 2], [1, 1])).code == "one_class"
    assert refusal(Table.of("binomial", [1, 2], [0, 1], weights=[0, 0])).code == "no_rows"
    assert refusal(Table.of("gaussian", [1], [1.0], folds=2)).code == "no_rows"
    assert (
        refusal(Table.of("gaussian", [1, 2], [1.0, 2], penalty="l1", strength="auto")).code == "needs_folds"
    )
    assert refusal(Table.of("gaussian", [1e200, -1e200], [1.0, 2])).code == "too_large"


def test_progress_rises_and_may_stop_the_fit():
    table, shares = made_up("binomial", penalty="l2", strength="auto", folds=2), []
    fit(InMemory([table.block]), table.spec, shares.append)
    assert len(shares) > 10 and shares == sorted(shares) and 0 < shares[0] < shares[-1] < 1
    with pytest.raises(ZeroDivisionError):
        fit(InMemory([table.block]), table.spec, lambda share: 1 / 0)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_an_l1_fit_without_an_intercept_finds_the_optimum_or_says_that_it_cannot(family):
    """As the offset grows, the optimum tends to a limit, which a moderate offset already shows."""
    table = made_up(family, penalty="l1", strength=0.01 if family == "gaussian" else 1.0, fit_intercept=False)
    near, far, too_far = (
        table.holding(dense=table.block.dense + offset).fit() for offset in (1e4, 1e7, 1e10)
    )
    assert near.converged and far.converged and np.abs(near.weights).max() > 0.1
    np.testing.assert_allclose(far.weights, near.weights, atol=2e-3)
    assert too_far.diagnosis.is_imprecise and not too_far.converged


@pytest.mark.parametrize("spread", [1e4, 1e8])
def test_a_classifiers_ridge_shares_weight_among_proportional_columns_by_their_size(spread):
    table = made_up("binomial", terms=4, penalty="l2", standardize=False)
    first, *others = table.block.dense.T
    weights = (
        table.holding(dense=np.column_stack([first * spread, first * 2 * spread, *others])).fit().weights
    )
    assert weights[1, 0] == pytest.approx(2 * weights[0, 0], rel=1e-6)
