"""Each input's part in a linear score, measured from the training mean."""

import numpy as np

from models.arrays import Floats
from models.model import Model


class Explainer:
    def __init__(self, model: Model) -> None:
        encoder = model.encoder
        self._model = model
        self._averages = np.array(model.averages)
        # The row kept for unseen levels is the average level.
        counts = np.array([len(category.levels) for category in encoder.categories.values()], dtype=int)
        self._typical = model.level_weights[model.level_offsets + counts]
        self.base: Floats = model.intercept + model.slopes @ (self._averages - model.scaler.mean)
        """[outputs]: the score of the average training row."""
        self.base += self._typical.sum(axis=0)

        # A part is a dense term or a category. The inputs of a product share it equally.
        owners = [[factor.input for factor in term] for term in encoder.dense_terms]
        owners += [[at] for at in encoder.categories]
        shares = sorted((input, part, 1 / len(some)) for part, some in enumerate(owners) for input in some)
        inputs, self._parts, self._shares = map(np.array, zip(*shares, strict=True))
        self._starts = np.searchsorted(inputs, np.arange(len(encoder.inputs)))

    def contributions(self, cells: Floats) -> Floats:
        """[rows, outputs, inputs]. With the base, they add up to the scores."""
        model = self._model
        dense, codes = model.encoder.encode(cells)
        parts = (dense - self._averages)[:, None, :] * model.slopes
        if codes.size:
            levels = model.level_weights[model.level_offsets + codes] - self._typical
            parts = np.concatenate([parts, levels.transpose(0, 2, 1)], axis=2)
        return np.add.reduceat(parts.take(self._parts, axis=2) * self._shares, self._starts, axis=2)
