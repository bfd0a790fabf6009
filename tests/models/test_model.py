import tracemalloc

import numpy as np

from models.encoder import Encoder
from models.inputs import Category
from models.model import Model, Scaler


def test_many_rows_of_many_categories_are_weighed_in_little_memory_and_as_each_alone():
    rng, categories, outputs = np.random.default_rng(0), 100, 100
    encoder = Encoder(tuple(Category(str(at), ("a", "b"), (0.5, 0.5)) for at in range(categories)))
    weights = tuple(map(tuple, rng.normal(size=(outputs, 2 * categories))))
    model = Model(
        "softmax", "y", encoder, Scaler((), ()), weights, (0.0,) * outputs, (), tuple(range(outputs))
    )
    cells = rng.integers(0, 3, (1000, categories)).astype(float)
    tracemalloc.start()
    scores, (_, peak) = model.scores(cells), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * cells.size * outputs / 4
    assert np.array_equal(scores, [model.scores(row[None])[0] for row in cells])
