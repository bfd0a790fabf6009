"""What callers sent for each input, against what training saw."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from app.monitoring.history import ModelLoader, ModelTally, total
from app.monitoring.schemas import InputTraffic
from models.drift import Drift
from models.inputs import Category


def report_inputs(models: ModelLoader, model_id: str, history: Sequence[ModelTally]) -> list[InputTraffic]:
    """Counts follow an input's name through every model. Drift has a meaning only under the one model."""
    baseline = models.baseline(model_id)
    drifts = [Drift(None, False)] * len(baseline.inputs)
    by_name: dict[str, dict[str, int]] = defaultdict(
        lambda: {"missing": 0, "unseen": 0, "out_of_range": 0, "refused": 0}
    )
    for id in {served.model for served in history}:
        inputs = models[id].encoder.inputs
        counts = total(
            (one for one in history if one.model == id), "rows", "faults", "refusals", "bins", "squares"
        )
        missing, strange = counts.get("faults", np.zeros((2, len(inputs)), int)).tolist()
        refused = counts.get("refusals", np.zeros(len(inputs), int)).tolist()
        for at, input in enumerate(inputs):
            sums = by_name[input.name]
            sums["missing"] += missing[at]
            sums["unseen" if isinstance(input, Category) else "out_of_range"] += strange[at]
            sums["refused"] += refused[at]
        if id == model_id and "bins" in counts:
            drifts = baseline.drift(counts["bins"], counts["rows"] / counts["squares"])
    return [
        InputTraffic(name=input.name, drift=drift.psi, drifted=drift.shifted, **by_name[input.name])
        for input, drift in zip(baseline.inputs, drifts, strict=True)
    ]
