"""What callers sent for each input, against what training saw."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from sqlalchemy import Connection

from app.monitoring.schemas import InputTraffic
from app.monitoring.tally import Counts
from app.registry import store as registry
from models.arrays import Integers
from models.drift import Baseline, Drift
from models.inputs import Category
from models.model import Model


class InputReporter:
    """For the length of one request, in which it loads each model once."""

    def __init__(self, connection: Connection) -> None:
        self.model = load = cache(partial(registry.load, connection))
        self._baseline = cache(lambda id: Baseline(load(id).encoder.inputs))

    def report(self, model_id: str, by_model: Mapping[str, Counts]) -> list[InputTraffic]:
        """Counts follow an input's name through every model. Drift has a meaning only under the one model."""
        inputs, own = self.model(model_id).encoder.inputs, by_model.get(model_id, {})
        faults = _faults(self.model(model_id), own)
        for id in by_model.keys() - {model_id}:
            theirs = zip(self.model(id).encoder.inputs, _faults(self.model(id), by_model[id]), strict=True)
            named = {input.name: row for input, row in theirs}
            faults += [named.get(input.name, (0, 0, 0, 0)) for input in inputs]
        drifts = [Drift(None, False)] * len(inputs)
        if "bins" in own:
            drifts = self._baseline(model_id).drift(own["bins"], own["rows"] / own["squares"])
        return [
            InputTraffic(input.name, *drift, *row)
            for input, drift, row in zip(inputs, drifts, faults.tolist(), strict=True)
        ]


def _faults(model: Model, counts: Counts) -> Integers:
    """[inputs, 4]: how many values were missing, unseen, out of range and refused."""
    coded = np.array([isinstance(input, Category) for input in model.encoder.inputs])
    none = np.zeros(len(coded), int)
    missing, strange = counts.get("faults", (none, none))
    return np.array([missing, strange * coded, strange * ~coded, counts.get("refusals", none)]).T
