"""The values that callers sent for each input are compared here with those that training saw."""

from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.monitoring.counts import Counts, is_present
from app.monitoring.schemas import InputTraffic
from app.registry import store as registry
from models.arrays import Integers
from models.evaluation.drift import Drift
from models.evaluation.metrics import defined


class InputFigures(NamedTuple):
    """Each field has an entry for each of a model's inputs."""

    names: list[str]
    drift: Drift
    missing: Integers
    unseen: Integers
    out_of_range: Integers
    refused: Integers

    def describe(self) -> list[InputTraffic]:
        counts = (array.tolist() for array in (self.missing, self.unseen, self.out_of_range, self.refused))
        psi = map(defined, self.drift.psi.tolist())
        return list(map(InputTraffic, self.names, psi, self.drift.shifted.tolist(), *counts))


class InputReporter:
    """A reporter lasts for one request, in which it reads what it needs of each model once."""

    def __init__(self, connection: Connection) -> None:
        self.model = cache(partial(registry.signature, connection))
        self._shares = cache(partial(registry.training_shares, connection))
        self._is_category = cache(
            lambda id: np.array([type == "category" for type in self.model(id).inputs.values()])
        )

    def report(self, model_id: str, by_model: Mapping[str, Counts]) -> InputFigures:
        """Counts follow an input's name through every model. Drift has a meaning only under the one model."""
        names = list(self.model(model_id).inputs)
        own = by_model.get(model_id, Counts())
        faults = self._faults(model_id, own)
        for id, counts in by_model.items():
            if id != model_id and (np.any(counts.faults) or np.any(counts.refusals)):
                theirs = dict(zip(self.model(id).inputs, self._faults(id, counts).T.tolist(), strict=True))
                faults += np.array([theirs.get(name, (0, 0, 0, 0)) for name in names]).T
        drift = Drift(np.full(len(names), np.nan), np.zeros(len(names), bool))
        if is_present(own.bins):
            binned = own.rows - own.unbinned
            drift = self._shares(model_id).drift(own.bins, binned / own.squares)
        return InputFigures(names, drift, *faults)

    def _faults(self, model_id: str, counts: Counts) -> Integers:
        """The result is [4, inputs]: how many values were missing, unseen, out of range and refused."""
        is_category = self._is_category(model_id)
        zeros = np.zeros((2, len(is_category)), int)
        missing, strange = zeros + counts.faults
        return np.array([missing, strange * is_category, strange * ~is_category, zeros[0] + counts.refusals])
