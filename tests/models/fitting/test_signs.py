"""Fits whose coefficients must have given signs, beside SciPy's optimiser with bounds."""

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.models.fitting.tables import made_up


def bounded_optimum(table, signs):
    """The weights are split into positive and negative parts, which makes an L1 penalty smooth."""
    matrix, spec = table.scaled(), table.spec
    rows, width = matrix.shape
    strength = spec.penalty.to_lambda(spec.penalty.strength, rows) if spec.penalised else 0.0
    l1, l2 = strength * spec.penalty.l1_ratio, strength * (1 - spec.penalty.l1_ratio)

    def objective(parts):
        weights = parts[1 : 1 + width] - parts[1 + width :]
        found = spec.family.derivatives((parts[0] + matrix @ weights)[None, None], table.block.target[None])
        by_score = found.gradient[0, 0] / rows
        smooth = by_score @ matrix + l2 * weights
        value = found.loss.mean() + l1 * parts[1:].sum() + l2 * weights @ weights / 2
        return value, np.concatenate([[by_score.sum()], l1 + smooth, l1 - smooth])

    bounds = [(0, 0 if signs.get(at) == -side else None) for side in (1, -1) for at in range(width)]
    options = {"ftol": 0, "gtol": 1e-11, "maxiter": 20_000}
    parts = minimize(
        objective, np.zeros(1 + 2 * width), jac=True, bounds=[(None, None), *bounds], options=options
    ).x
    return parts[1 : 1 + width] - parts[1 + width :]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    ("penalty", "strength"), [("none", 1.0), ("l2", 0.5), ("l1", 0.1), ("elasticnet", 0.1)]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_constrained_optimum_is_found(family, penalty, strength, seed):
    table = made_up(family, terms=8, seed=seed, penalty=penalty, strength=strength, folds=3)
    free = table.fit().weights[:, 0]
    signs = {at: int(np.sign(free[at]) or 1) * (-1 if at % 3 else 1) for at in range(7)}
    signs[int(np.abs(free).argmax())] = -int(np.sign(free[np.abs(free).argmax()]))
    fitted = table.asking(signs=signs).fit()
    assert fitted.converged
    np.testing.assert_allclose(fitted.weights[:, 0], bounded_optimum(table, signs), atol=1e-6)
    assert np.abs(fitted.weights[:, 0] - free).max() > 0.05
    for at, sign in signs.items():
        assert (sign * fitted.fold_weights[:, at] >= 0).all() and sign * fitted.weights[at, 0] >= 0


def test_a_wide_table_is_constrained_too():
    table = made_up("binomial", rows=60, terms=250, penalty="l2", signs=dict.fromkeys(range(100), 1))
    fitted = table.fit()
    assert fitted.solver == "row_space"
    np.testing.assert_allclose(fitted.weights[:, 0], bounded_optimum(table, table.spec.signs), atol=1e-5)
