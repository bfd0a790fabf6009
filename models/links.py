"""From a linear score to a probability, and to the log loss that a fit minimises."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from scipy.special import erfcx, expit, exprel, log_ndtr, logit, ndtr, ndtri

from models.arrays import Flags, Floats

Derivatives: TypeAlias = tuple[Floats, Floats, Floats]
"""A loss, with its first and second derivatives by the score."""

_SIDES = np.array([[-1.0, 1.0]])
_LARGEST_EXPONENT = 300.0  # Every probability is 0 or 1 long before this, and its square is still finite.


class Link(ABC):
    """A distribution function. One that is not symmetric about 0 also names its `mirror`."""

    @abstractmethod
    def probability(self, scores: Floats) -> Floats:
        """The probability of the positive class, cell by cell."""

    @abstractmethod
    def score(self, probabilities: Floats) -> Floats:
        """The inverse of `probability`."""

    @abstractmethod
    def surprise(self, scores: Floats) -> Derivatives:
        """-log `probability`, exact far into both tails."""

    @property
    def mirror(self) -> "Link":
        """The link whose probability at -t is one minus ours at t."""
        return self

    def pair(self, scores: Floats) -> Floats:
        """[rows, 1] scores as [rows, 2] probabilities, negative class first, each exact in its own tail."""
        if self.mirror is self:
            return self.probability(scores.dot(_SIDES))
        return np.concatenate((self.mirror.probability(-scores), self.probability(scores)), axis=1)

    def log_loss(self, scores: Floats, positive: Flags) -> Derivatives:
        """-log of the probability given to the side that came true."""
        sides = positive * 2.0 - 1.0
        margins = scores * sides
        parts = self.surprise(margins)
        if self.mirror is not self:
            for ours, mirrored in zip(parts, self.mirror.surprise(margins), strict=True):
                np.copyto(ours, mirrored, where=~positive)
        return parts[0], parts[1] * sides, parts[2]


class Logit(Link):
    def probability(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))

    def score(self, probabilities: Floats) -> Floats:
        return np.asarray(logit(probabilities))

    def surprise(self, scores: Floats) -> Derivatives:
        against = -np.minimum(scores, _LARGEST_EXPONENT)
        capped = np.minimum(against, _LARGEST_EXPONENT)
        odds = np.exp(capped)
        minus_probability = -1.0 / (1.0 + odds)
        slopes = odds * minus_probability
        return np.log1p(odds) + (against - capped), slopes, slopes * minus_probability


class Probit(Link):
    def probability(self, scores: Floats) -> Floats:
        return np.asarray(ndtr(scores))

    def score(self, probabilities: Floats) -> Floats:
        return np.asarray(ndtri(probabilities))

    def surprise(self, scores: Floats) -> Derivatives:
        hazard = np.sqrt(2 / np.pi) / erfcx(scores * -np.sqrt(0.5))
        return -log_ndtr(scores), -hazard, np.clip(hazard * (hazard + scores), 0.0, 1.0)


class Gompertz(Link):
    """p = exp(-exp(-t))"""

    @property
    def mirror(self) -> Link:
        return LINKS["cloglog"]

    def probability(self, scores: Floats) -> Floats:
        return np.exp(-_exp(-scores))

    def score(self, probabilities: Floats) -> Floats:
        return -np.log(-np.log(probabilities))

    def surprise(self, scores: Floats) -> Derivatives:
        rate = _exp(-scores)
        return rate, -rate, rate.copy()


class Cloglog(Link):
    """p = 1 - exp(-exp(t))"""

    @property
    def mirror(self) -> Link:
        return LINKS["gompertz"]

    def probability(self, scores: Floats) -> Floats:
        return -np.expm1(-_exp(scores))

    def score(self, probabilities: Floats) -> Floats:
        return np.log(-np.log1p(-probabilities))

    def surprise(self, scores: Floats) -> Derivatives:
        rate = _exp(scores)
        share = exprel(-rate)  # p / rate, which stays near 1 where both vanish.
        miss = np.exp(-rate)
        values = np.where(scores < 0, -scores - np.log(share), -np.log1p(-np.minimum(miss, 0.5)))
        hazard = miss / share
        return values, -hazard, hazard * np.maximum(hazard + rate - 1.0, 0.0)


LINKS: dict[str, Link] = {"logit": Logit(), "probit": Probit(), "gompertz": Gompertz(), "cloglog": Cloglog()}


def softmax(scores: Floats) -> Floats:
    """Probabilities along the second axis."""
    halves = scores * 0.5  # Two finite scores may differ by more than a float holds; their halves cannot.
    odds: Floats = np.exp(halves - halves.max(axis=1, keepdims=True))
    odds *= odds
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _exp(exponents: Floats) -> Floats:
    return np.exp(np.minimum(exponents, _LARGEST_EXPONENT))
