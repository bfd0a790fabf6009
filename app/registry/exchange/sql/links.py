"""The links in SQL. PostgreSQL raises an error where exp overflows or underflows, so the tails are cut."""

import math
from functools import reduce

import numpy as np
from scipy.special import erfcx

from app.registry.exchange.sql.text import case, literal

_EXPONENT = 700
"""exp(-700) is still a number, and is 0 beside 1."""


def probability(link: str, score: str) -> str:
    low, high, formula = {
        "logit": (-_EXPONENT, _EXPONENT, f"1 / (1 + exp(-{score}))"),
        "probit": (-8, 8, _normal(score)),
        "gompertz": (-6.5, _EXPONENT, f"exp(-exp(-{score}))"),
        "cloglog": (-_EXPONENT, 6.5, f"1 - exp(-exp({score}))"),
    }[link]
    return case("", {f"{score} < {low}": "0.0", f"{score} > {high}": "1.0"}, formula)


def odds_against(score: str, best: str) -> str:
    """exp(score - best), where `best` is no smaller."""
    return case("", {f"{score} - {best} < {-_EXPONENT}": "0.0"}, f"exp({score} - {best})")


def _normal(score: str) -> str:
    """Neither database has erf. A tail is exp(-z²/2) times a curve so smooth that a polynomial matches it."""
    curve = np.polynomial.Chebyshev.interpolate(lambda u: erfcx(4 * (1 + u) / (1 - u) / math.sqrt(2)) / 2, 20)
    u = f"(1 - 8 / (4 + abs({score})))"
    coefficients = map(literal, np.polynomial.chebyshev.cheb2poly(curve.coef)[::-1].tolist())
    polynomial = reduce(lambda inner, coefficient: f"({inner} * {u} + {coefficient})", coefficients)
    return f"0.5 + sign({score}) * (0.5 - exp(-{score} * {score} / 2) * {polynomial})"
