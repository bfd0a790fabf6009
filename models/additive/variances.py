"""The prior's variances are learnt by the Fellner–Schall update (Wood and Fasiolo, 2017).

The update raises the marginal likelihood: a variance becomes the sum of its coordinates' squares over their
effective degrees of freedom. A variance here is a product of three factors: one for the role, one for the
group and one for the coordinate. Each is drawn towards 1, so a weight with little evidence follows its peers.
"""

from typing import get_args

import numpy as np

from models.additive.prior import Prior, Role
from models.arrays import Floats

BY_ROLE = 0
"""The first row of the factors has those of the roles."""

# A factor is drawn towards 1 as if by so many degrees of freedom.
_ROLE_PULL = 0.5
_GROUP_PULL = 10.0
_COORDINATE_PULL = 1.0
_UNEVEN_ROLES = ("steps",)
"""Only these have a factor for each coordinate. One large step among small ones is a jump."""
_TOKEN_VARIANCE = 0.5
"""A text's row has a length of 1, so each token starts with this share of a whole score's variance."""
_FEW_ROWS = 10
"""A coordinate that rests on so few rows has half a say in its variance, as an outlier may have moved it."""
_FEWEST_SHARERS = 4
"""No group starts with more than one part in so many of a typical score's variance."""


class VarianceModel:
    def __init__(self, prior: Prior, score_scale: float, support: Floats) -> None:
        """Each coordinate rests on as many rows as its `support`."""
        groups = prior.groups
        roles = prior.by_coordinate([group.role for group in groups])
        self.is_penalised = roles != "fixed"
        # At the start, the groups share the variance of a typical score equally.
        self._base = score_scale**2 * np.where(
            roles == "tokens", _TOKEN_VARIANCE, 1 / max(len(groups), _FEWEST_SHARERS)
        )
        self._sharing = (
            prior.by_coordinate([get_args(Role).index(group.role) for group in groups]),
            prior.by_coordinate(range(len(groups))),
            np.arange(len(roles)),
        )
        self._credence = np.where(roles == "tokens", 1.0, support / (support + _FEW_ROWS)) * self.is_penalised
        self._is_uneven = np.isin(roles, _UNEVEN_ROLES)

    def start(self) -> Floats:
        """The factors are [3, coordinates]."""
        return np.ones((len(self._sharing), len(self._base)))

    def precisions(self, factors: Floats) -> Floats:
        return np.asarray(self.is_penalised / (self._base * factors.prod(axis=0)))

    def updated(self, factors: Floats, squares: Floats, degrees_of_freedom: Floats) -> Floats:
        """The squares and degrees of freedom are each coordinate's, summed over the outputs."""
        factors = factors.copy()
        pulls = _ROLE_PULL, _GROUP_PULL, _COORDINATE_PULL
        for factor, sharers, pull in zip(factors, self._sharing, pulls, strict=True):
            scaled = np.bincount(sharers, self._credence * squares * self.precisions(factors) * factor)
            freedom = np.bincount(sharers, self._credence * degrees_of_freedom)
            factor[:] = ((scaled + pull) / (freedom + pull))[sharers]
        factors[-1, ~self._is_uneven] = 1.0
        return factors
