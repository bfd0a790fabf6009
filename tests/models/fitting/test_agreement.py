"""Default settings against tightly converged scikit-learn and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, softmax
from sklearn.linear_model import ElasticNet, LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from models.fitting.solvers.hessian import HessianRequest
from tests.models.fitting.tables import made_up

SHAPES = {
    "plain": {},
    "weighted with categories": {"weighted": True, "levels": (3, 7)},
    "raw units": {"standardize": False},
    "no intercept": {"fit_intercept": False},
}


@pytest.fixture
def hessian_shares(monkeypatch):
    """The list gets the share of the rows that each Hessian read."""
    shares = []
    original = HessianRequest.with_missed_columns

    def recording(request, *arguments):
        shares.append(request.share)
        return original(request, *arguments)

    monkeypatch.setattr(HessianRequest, "with_missed_columns", recording)
    return shares


def oracle(table):
    spec = table.spec
    shared = {"fit_intercept": spec.fit_intercept}
    if table.family != "gaussian":
        return LogisticRegression(
            C=spec.penalty.strength if spec.penalised else np.inf,
            l1_ratio=spec.penalty.l1_ratio,
            class_weight=spec.class_weights,
            solver="saga" if spec.penalty.l1_ratio else "newton-cg",
            tol=1e-10 if spec.penalty.l1_ratio else 1e-12,
            max_iter=100_000,
            random_state=0,
            **shared,
        )
    if spec.penalty.l1_ratio:
        return ElasticNet(
            spec.penalty.strength, l1_ratio=spec.penalty.l1_ratio, tol=1e-12, max_iter=1_000_000, **shared
        )
    return (
        Ridge(spec.penalty.strength, solver="cholesky", **shared)
        if spec.penalised
        else LinearRegression(**shared)
    )


def trained(table):
    return oracle(table).fit(table.scaled(), table.block.target, sample_weight=table.block.weights)


def answers(table, scores):
    if table.family == "multinomial":
        return softmax(scores, axis=1)
    return scores[:, 0] if table.family == "gaussian" else expit(scores * [-1, 1])


def expected(model, matrix):
    return getattr(model, "predict_proba", model.predict)(matrix)


def assert_agrees(table):
    fitted, right = table.fit(), expected(trained(table), table.scaled())
    assert fitted.converged
    assert np.abs(answers(table, table.scores(fitted)) - right).max() < 1e-6
    nudged = table.asking(strength=table.options.get("strength", 1.0) * 1.05)
    if not table.spec.penalised:
        nudged = nudged.asking(penalty="l2")
    assert np.abs(answers(table, nudged.scores()) - right).max() > 1e-5
    return fitted


@pytest.mark.filterwarnings("ignore:.*[Ll]ine [Ss]earch", "ignore:Rounding errors")
class TestScikitLearn:
    @pytest.mark.parametrize("shape", SHAPES)
    @pytest.mark.parametrize("penalty", ["none", "l2", "l1", "elasticnet"])
    @pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
    def test_every_loss_and_penalty(self, family, penalty, shape):
        fitted = assert_agrees(made_up(family, rows=200, penalty=penalty, strength=0.1, **SHAPES[shape]))
        assert fitted.solver == ("least_squares" if family == "gaussian" else "newton")

    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    def test_balanced_classes_under_sample_weights(self, family):
        assert_agrees(made_up(family, weighted=True, penalty="l2", class_weights="balanced"))

    @pytest.mark.parametrize(
        ("family", "penalty", "strength", "options"),
        [
            ("gaussian", "l2", 100.0, {}),
            ("gaussian", "l1", 0.05, {"weighted": True}),
            ("gaussian", "elasticnet", 0.5, {"l1_ratio": 0.02}),
            ("binomial", "l2", 0.1, {}),
            ("multinomial", "l2", 0.1, {}),
        ],
    )
    def test_more_terms_than_rows(self, family, penalty, strength, options):
        table = made_up(family, rows=50, terms=400, penalty=penalty, strength=strength, **options)
        assert assert_agrees(table).solver == ("wide_least_squares" if family == "gaussian" else "row_space")

    @pytest.mark.parametrize("shape", ["raw units", "no intercept"])
    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    def test_more_terms_than_rows_that_are_not_standardised(self, family, shape):
        table = made_up(family, rows=50, terms=400, penalty="l2", strength=0.1, **SHAPES[shape])
        assert assert_agrees(table).solver == "lbfgs"

    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    def test_the_row_space_of_repeated_and_weighted_rows_with_categories(self, family):
        table = made_up(family, rows=50, terms=400, levels=(3, 7), weighted=True, penalty="l2", strength=0.1)
        repeated = table.rows(np.arange(60) % 50).asking(class_weights="balanced")
        assert assert_agrees(repeated).solver == "row_space"

    @pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
    def test_a_category_with_over_a_thousand_levels(self, family):
        table = made_up(family, rows=1100, terms=3, levels=(1010, 4), penalty="l2")
        assert assert_agrees(table).solver == "lbfgs"

    @pytest.mark.parametrize(
        ("solver", "rows", "ran"), [("auto", 12_000, "lbfgs"), ("newton", 48_000, "newton")]
    )
    @pytest.mark.parametrize("family", ["binomial", "multinomial"])
    def test_rows_enough_for_a_sampled_hessian(self, family, solver, rows, ran, hessian_shares):
        table = made_up(family, rows=rows, terms=16, penalty="l2", strength=0.1, solver=solver)
        table.block.dense[:, -1] = np.arange(rows) % (rows // 3 + 1) == 17  # Too rare for a sample to see.
        assert assert_agrees(table).solver == ran
        assert hessian_shares[0] < 1

    @pytest.mark.parametrize(
        ("family", "options"),
        [
            ("binomial", {"rows": 1200, "terms": 1100, "penalty": "l2"}),
            ("gaussian", {"rows": 1200, "terms": 1100, "penalty": "l2", "solver": "newton"}),
            ("multinomial", {"rows": 1500, "terms": 40, "classes": 12, "penalty": "l2"}),
        ],
    )
    def test_a_hessian_too_costly_to_measure_in_full(self, family, options):
        table = made_up(family, strength=0.1 if family != "gaussian" else 100.0, **options)
        assert assert_agrees(table).solver == "lbfgs"

    def test_folds_that_start_from_a_fit_to_all_rows_may_lack_its_levels(self):
        table = made_up("binomial", rows=60, levels=(300,), penalty="l2", folds=3)
        fitted = table.fit()
        right = trained(table.rows(table.block.folds != 0).asking(strength=3 / 2)).coef_[0, 6:]
        assert fitted.solver == "lbfgs"
        np.testing.assert_allclose(fitted.fold_weights[0, 6:, 0][right != 0], right[right != 0], atol=1e-6)

    @pytest.mark.parametrize(
        ("family", "penalty"), [("binomial", "l2"), ("multinomial", "l2"), ("gaussian", "l2")]
    )
    def test_each_fold_has_its_own_scaler_and_the_final_penalty_per_row(self, family, penalty):
        table = made_up(family, levels=(4,), penalty=penalty, strength=0.5, folds=3)
        ours = answers(table, table.held_out_scores(table.fit()))
        for fold in range(3):
            held = table.block.folds == fold
            rest = table.rows(~held).asking(strength=0.5 * (2 / 3 if family == "gaussian" else 3 / 2))
            right = expected(trained(rest), table.rows(held).scaled(like=rest))
            assert np.abs(ours[held] - right).max() < 1e-6
            assert np.abs(answers(table, table.scores())[held] - right).max() > 1e-3


@pytest.mark.parametrize(
    ("family", "terms"), [("gaussian", 6), ("gaussian", 400), ("binomial", 6), ("binomial", 400)]
)
def test_a_chained_fold_learns_from_earlier_spans_and_averages_levels_that_they_lack(family, terms):
    table = made_up(
        family, terms=terms, levels=(5,), penalty="l2", strength=(0.5, 0.6), folds=2, chained=True
    )
    spans, codes = np.arange(300) // 100, table.block.codes
    codes[(spans > 0) & (codes[:, 0] == 4)] = 0
    table = table.holding(folds=spans)
    fitted = table.fit()
    ours = answers(table, table.held_out_scores(fitted))
    assert np.isnan(ours[spans == 2]).all()
    for fold, share in enumerate((2 / 3, 1 / 3)):
        held, earlier = table.rows(spans == fold), table.rows(spans > fold)
        model = trained(
            earlier.asking(strength=fitted.strength * (share if family == "gaussian" else 1 / share))
        )
        matrix = held.scaled(like=earlier)
        as_zero = expected(model, matrix)
        matrix[matrix[:, -1] == 1, -5:] = earlier.scaled()[:, -5:].mean(axis=0)
        right, target = expected(model, matrix), held.block.target
        assert np.abs(ours[spans == fold] - right).max() < 1e-6
        assert fold or np.abs(as_zero - right).max() > 1e-4
        loss = np.mean((right - target) ** 2) if family == "gaussian" else log_loss(target, right)
        assert fitted.path.losses[fitted.path.strengths == fitted.strength, fold] == pytest.approx(
            loss, rel=1e-4
        )


@pytest.mark.parametrize(("rows", "terms"), [(60, 12), (30, 210)])
def test_the_lasso_path_is_lasso_cv_s(rows, terms):
    table = made_up("gaussian", rows, terms, penalty="l1", strength="auto", folds=3, standardize=False)
    folds = PredefinedSplit(table.block.folds)
    right = LassoCV(cv=folds, tol=1e-9, max_iter=200_000).fit(table.block.dense, table.block.target)
    fitted = table.fit()
    np.testing.assert_allclose(fitted.path.strengths, right.alphas_, rtol=1e-10)
    np.testing.assert_allclose(fitted.path.losses, right.mse_path_, rtol=1e-3)
    assert fitted.strength == pytest.approx(right.alpha_)
    np.testing.assert_allclose(fitted.estimates[1:, 0], right.coef_, atol=1e-6)
    assert fitted.path.nonzero[0] == 0 < np.count_nonzero(fitted.weights) < terms
    assert fitted.path.nonzero[fitted.path.losses.mean(axis=1).argmin()] == np.count_nonzero(right.coef_)


@pytest.mark.parametrize("shape", [{}, {"rows": 60, "terms": 250}])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_path_of_c_reports_each_candidate_s_held_out_log_loss(penalty, shape):
    table = made_up("binomial", penalty=penalty, strength=(10.0, 0.01, 0.3), folds=3, **shape)
    fitted = table.fit()
    assert fitted.converged
    assert list(fitted.path.strengths) == [0.01, 0.3, 10.0]
    for strength, losses in zip(fitted.path.strengths, fitted.path.losses, strict=True):
        alone = table.asking(strength=strength).fit()
        right = log_loss(table.block.target, expit(table.held_out_scores(alone)[:, 0]))
        assert losses.mean() == pytest.approx(right, abs=1e-5)
    assert np.ptp(fitted.path.losses.mean(axis=1)) > 0.01
    assert fitted.strength == fitted.path.strengths[fitted.path.losses.mean(axis=1).argmin()]
    np.testing.assert_allclose(
        fitted.weights, table.asking(strength=fitted.strength).fit().weights, atol=1e-8
    )


@pytest.mark.parametrize("options", [{"penalty": "l2", "class_weights": "balanced"}, {"penalty": "none"}])
def test_multilabel_is_a_binary_fit_for_each_label(options):
    table = made_up("multilabel", classes=10, levels=(3,), folds=2, **options)
    fitted = table.fit()
    for label in (0, 4, 9):
        alone = table.asking(family="binomial").holding(target=table.block.target[:, label]).fit()
        np.testing.assert_allclose(fitted.estimates[:, [label]], alone.estimates, atol=1e-9)
        np.testing.assert_allclose(fitted.fold_weights[..., [label]], alone.fold_weights, atol=1e-9)
        if alone.inference:
            np.testing.assert_allclose(fitted.inference.std_errors[:, [label]], alone.inference.std_errors)
    assert np.abs(fitted.weights[:, 0] - fitted.weights[:, 9]).max() > 0.1


@pytest.mark.parametrize(
    ("family", "link", "theirs"),
    [
        ("gaussian", "logit", sm.families.Gaussian()),
        ("binomial", "logit", sm.families.Binomial()),
        ("binomial", "probit", sm.families.Binomial(sm.families.links.Probit())),
        ("binomial", "cloglog", sm.families.Binomial(sm.families.links.CLogLog())),
        ("binomial", "gompertz", sm.families.Binomial(sm.families.links.LogLog())),
    ],
)
def test_weighted_inference_is_statsmodels(family, link, theirs):
    table = made_up(family, levels=(4,), weighted=True, link=link, reference_levels=(2,))
    block, fitted = table.block, table.fit()
    matrix = np.column_stack((np.ones(300), block.dense, np.eye(4)[block.codes[:, 0]][:, [0, 1, 3]]))
    right = sm.GLM(block.target, matrix, theirs, freq_weights=block.weights).fit(
        tol=1e-13, use_t=family == "gaussian"
    )
    inference, used = fitted.inference, np.arange(11) != 9
    np.testing.assert_allclose(fitted.estimates[used, 0], right.params, rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(inference.std_errors[used, 0], right.bse, rtol=1e-6)
    np.testing.assert_allclose(inference.p_values[used, 0], right.pvalues, rtol=1e-4)
    np.testing.assert_allclose(
        np.hstack((inference.lower, inference.upper))[used], right.conf_int(), atol=1e-6
    )
    assert inference.statistics["deviance"] == pytest.approx(right.deviance)
    assert inference.statistics["null_deviance"] == pytest.approx(right.null_deviance)
    assert fitted.estimates[9, 0] == 0 and np.isnan(inference.std_errors[9, 0])
    unweighted = table.holding(weights=None).fit().inference
    assert not np.allclose(unweighted.std_errors[used, 0], right.bse, rtol=1e-2)
