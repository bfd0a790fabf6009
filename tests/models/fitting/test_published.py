"""NIST's certified regressions, and fits that textbooks and other programs have published."""

import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from models.fitting.data.blocks import InMemory
from models.fitting.fit import fit
from tests.models.fitting.tables import Table
from tests.support.nist import NIST


def digits(found, right):
    error = np.abs(np.asarray(found) / np.array(right, dtype=float) - 1).max()
    return -np.log10(max(error, 1e-17))


def powers(x, degree):
    return np.hstack([np.reshape(x, (len(x), -1)).astype(float) ** k for k in range(1, degree + 1)])


def exact_least_squares(matrix, target, ridge=()):
    """The normal equations in rational arithmetic."""
    cells = np.vectorize(Fraction, otypes=[object])(np.column_stack((matrix, target)))
    system = (cells.T @ cells)[:-1]
    for row, amount in enumerate(ridge):
        system[row, row] += Fraction(amount)
    for row in range(len(system)):
        system[row] /= system[row, row]
        others = np.arange(len(system)) != row
        system[others] -= np.outer(system[others, row], system[row])
    return system[:, -1].astype(float)


@pytest.mark.parametrize("blocks", [1, 5])
@pytest.mark.parametrize("name", ["Norris", "Pontius", "NoInt1", "Longley", "Wampler1", "Wampler4", "Filip"])
def test_nist(name, blocks):
    certified = json.loads((NIST / "certified.json").read_text())[name]
    data = np.loadtxt(NIST / f"{name}.csv", delimiter=",", skiprows=1)
    dense = powers(data[:, 1:], certified["degree"])
    table = Table.of("gaussian", dense, data[:, 0], fit_intercept=certified["intercept"], folds=5)
    parts = np.array_split(np.arange(len(data)), blocks)
    fitted = fit(InMemory([table.rows(part).block for part in parts]), table.spec)
    first, least = int(not certified["intercept"]), 7 if name == "Filip" else 12
    assert digits(fitted.estimates[first:, 0], certified["coefficients"]) >= least
    assert digits(fitted.inference.statistics["r2"], certified["r2"]) >= 9
    if name == "Wampler1":
        assert fitted.inference.std_errors.max() < 1e-9
    else:
        assert digits(fitted.inference.std_errors[first:, 0], certified["std_errors"]) >= 7
        assert digits(fitted.inference.statistics["residual_std_error"], certified["residual_sd"]) >= 7
    if name == "Filip":
        naive = np.linalg.lstsq(np.column_stack((np.ones(len(dense)), dense)), data[:, 0])[0]
        assert digits(naive, certified["coefficients"]) < 2


@pytest.mark.parametrize("noise", [0.01, 100])
def test_wampler_s_other_noise_levels(noise):
    """Wampler3 and Wampler5 have Wampler4's residuals, a hundred times smaller and larger."""
    y, x = np.loadtxt(NIST / "Wampler4.csv", delimiter=",", skiprows=1).T
    exact = 1 + powers(x, 5).sum(axis=1)
    fitted = Table.of("gaussian", powers(x, 5), exact + np.round((y - exact) * noise)).fit()
    assert digits(fitted.estimates[:, 0], np.ones(6)) >= 12


def test_wampler_s_decimal_polynomial():
    right = [Fraction(1, 10**k) for k in range(6)]
    y = [float(sum(weight * x**k for k, weight in enumerate(right))) for x in range(21)]
    assert digits(Table.of("gaussian", powers(np.arange(21), 5), y).fit().estimates[:, 0], right) >= 12


def test_three_rows_through_the_origin():
    fitted = Table.of("gaussian", [4, 5, 6], [3.0, 4.0, 4.0], fit_intercept=False).fit()
    assert list(fitted.estimates[:, 0]) == [0, pytest.approx(8 / 11, rel=1e-15)]


@pytest.mark.parametrize(
    ("low", "high", "degree"), [(1990, 2020, 4), (0, 1, 11), (-9, -3, 10), (1e6, 2e6, 7)]
)
def test_ill_conditioned_polynomials_match_rational_arithmetic(low, high, degree):
    random = np.random.default_rng(degree)
    dense, y = powers(random.uniform(low, high, 60), degree), random.normal(size=60)
    matrix = np.column_stack((np.ones(60), dense))
    right = exact_least_squares(matrix, y)
    assert digits(Table.of("gaussian", dense, y).fit().estimates[:, 0], right) >= 9
    assert digits(np.linalg.lstsq(matrix, y)[0], right) < 9


@pytest.mark.parametrize("alpha", [1.0, 1e-3])
@pytest.mark.parametrize("spread", [1e5, 1e7, 1e9])
def test_unstandardised_ridge_shares_weight_between_proportional_columns(spread, alpha):
    x, other, noise = np.random.default_rng(0).normal(size=(3, 200))
    large = np.round(x * spread)
    dense = np.column_stack((large, 3 * large, other))
    y = 1 + x + other + noise
    right = exact_least_squares(np.column_stack((np.ones(200), dense)), y, [0, alpha, alpha, alpha])
    fitted = Table.of("gaussian", dense, y, penalty="l2", strength=alpha, standardize=False).fit()
    assert digits(fitted.estimates[:, 0], right) >= 9


def published_table(folder, entry):
    if entry["file"] == "anes96.csv":
        data = pl.read_csv(folder / entry["file"], separator="\t", quote_char="'")
        data = data.with_columns(logpopul=(pl.col("popul") + 0.1).log())
    else:
        data = pl.read_csv(folder / entry["file"])
    terms = [term for term in entry["terms"] if term != "intercept"]
    dense, target = data.select(term for term in terms if "=" not in term).to_numpy(), data[entry["target"]]
    if entry["model"] == "ols":
        return Table.of("gaussian", dense, target)
    if entry["model"] == "multinomial":
        return Table.of("multinomial", dense, target, classes=7)
    options = {"link": entry["model"]}
    for category in {term.split("=")[0] for term in terms if "=" in term}:
        levels, codes = np.unique(data[category], return_inverse=True)
        options |= {"codes": codes[:, None], "levels": (len(levels),)}
    return Table.of("binomial", dense, target.cast(str) == entry["positive_class"], **options)


def test_every_published_fit(shared):
    entries = json.loads((shared / "textbook" / "published.json").read_text())
    for name, entry in entries.items():
        fitted = published_table(shared / "textbook", entry).fit()
        inference, estimated = fitted.inference, ~np.isnan(fitted.inference.std_errors).all(axis=1)
        arrays = {
            "coefficients": fitted.estimates,
            "std_errors": inference.std_errors,
            "statistics": fitted.estimates / inference.std_errors,
            "p_values": inference.p_values,
            "ci_low": inference.lower,
            "ci_high": inference.upper,
        }
        softmax = entry["model"] == "multinomial"  # Published with the intercept last, a row for each class.
        found = {key: np.roll(x[:, 1:].T, -1, 1) if softmax else x[estimated] for key, x in arrays.items()}
        spelt = {"adjusted_r2": "adj_r2", "f_statistic": "f", "residual_std_error": "residual_sd"}
        found |= {spelt.get(key, key): value for key, value in inference.statistics.items()}
        compared = found.keys() & entry.keys()
        assert fitted.converged and len(compared) >= 3
        for key in compared:
            for ours, printed in zip(np.ravel(found[key]), np.ravel(entry[key]), strict=True):
                half_unit = 0.5 * 10.0 ** Decimal(printed).as_tuple().exponent
                gap = entry["gap_from_a_converged_fit"].get(key, 0)
                assert abs(ours - float(printed)) <= half_unit + gap * max(1, abs(ours)), (name, key, printed)


def test_gompertz_survival_is_cloglog_death_negated(shared):
    dose, killed = np.loadtxt(shared / "textbook" / "beetle_ungrouped.csv", delimiter=",", skiprows=1).T
    fitted = Table.of("binomial", dose, 1 - killed, link="gompertz").fit()
    assert list(fitted.estimates[:, 0].round(3)) == [39.572, -22.041]
