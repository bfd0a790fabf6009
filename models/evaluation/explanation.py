"""An explanation is each input's contribution to a score, measured from the average training row."""

import numpy as np

from models.arrays import Floats
from models.model import Model


class Explainer:
    def __init__(self, model: Model) -> None:
        encoder = model.encoder
        self._model = model
        self._averages = np.array(model.averages)
        # An unseen level scores as the average level does, and its code follows those of the known levels.
        self._average_levels = model.level_scores[model.level_offsets + np.array(encoder.level_counts, int)]
        self.base: Floats = model.intercept + model.dense_coefficients @ (self._averages - model.scaler.mean)
        """The average training row has these [outputs] scores."""
        self.base += self._average_levels.sum(axis=0)

        # A part is a dense term or a category. The inputs of a product share it equally.
        owners = [[factor.input for factor in term] for term in encoder.dense_terms]
        owners += [[at] for at in encoder.categories]
        shares = sorted((input, part, 1 / len(some)) for part, some in enumerate(owners) for input in some)
        inputs, self._parts, self._shares = map(np.array, zip(*shares, strict=True))
        self._starts = np.searchsorted(inputs, np.arange(len(encoder.inputs)))

    def contributions(self, cells: Floats) -> Floats:
        """The [rows, outputs, inputs] contributions and the base add up to the scores."""
        model = self._model
        dense, codes = model.encoder.encode(cells)
        parts = (dense - self._averages)[:, None, :] * model.dense_coefficients
        if codes.size:
            levels = model.level_scores[model.level_offsets + codes] - self._average_levels
            parts = np.concatenate([parts, levels.transpose(0, 2, 1)], axis=2)
        return np.add.reduceat(parts.take(self._parts, axis=2) * self._shares, self._starts, axis=2)
