"""Each input's part in a linear score, measured from the training mean."""

import numpy as np

from models.arrays import Floats
from models.model import Model


def explain(model: Model, cells: Floats) -> tuple[Floats, Floats]:
    """The base, [outputs], and the contributions, [rows, outputs, inputs], which add up to the scores."""
    encoder = model.encoder
    dense, codes = encoder.encode(cells)
    averages = np.array(model.averages)
    base = model.intercept + model.slopes @ (averages - model.scaler.mean)
    parts = np.zeros((len(cells), len(model.intercept), len(encoder.inputs)))

    by_term = (dense - averages)[:, None, :] * model.slopes
    plain = len(encoder.numbers)
    parts[:, :, list(encoder.numbers)] = by_term[:, :, :plain]
    for term, product in enumerate(encoder.products, plain):
        for factor in product:  # The inputs of a product share it equally.
            parts[:, :, factor.input] += by_term[:, :, term] / len(product)

    # The row kept for unseen levels is the average level.
    counts = np.array([len(category.levels) for category in encoder.categories.values()], dtype=int)
    typical = model.level_weights[model.level_offsets + counts]
    by_level = model.level_weights[model.level_offsets + codes] - typical
    parts[:, :, list(encoder.categories)] += by_level.transpose(0, 2, 1)
    return base + typical.sum(axis=0), parts
