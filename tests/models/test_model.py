import tracemalloc

import numpy as np

from models.features.category import Category
from models.features.encoder import Encoder
from models.features.number import Number
from models.model import Model, Scaler
from models.scoring import Scorer


def test_many_rows_of_many_categories_are_weighed_in_little_memory_and_as_each_alone():
    rng, categories, outputs = np.random.default_rng(0), 100, 100
    encoder = Encoder(tuple(Category(str(at), ("a", "b"), (0.5, 0.5)) for at in range(categories)))
    weights = rng.normal(size=(outputs, 2 * categories))
    model = Model(
        "softmax", "y", encoder, Scaler((), ()), weights, (0.0,) * outputs, (), tuple(range(outputs))
    )
    cells = rng.integers(0, 3, (1000, categories)).astype(float)
    tracemalloc.start()
    scores, (_, peak) = model.scores(cells), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * cells.size * outputs / 4
    assert np.array_equal(scores, [model.scores(row[None])[0] for row in cells])


def test_an_unseen_level_scores_alike_beside_a_row_that_is_refused():
    plan = Category("plan", ("basic", None), (0.5, 0.5), had_missing=True)
    encoder = Encoder((Number("x"), plan))
    model = Model("linear", "y", encoder, Scaler((0.0,), (1.0,)), np.array([[1.0, 10, 30]]), (0.0,), (0.0,))
    scorer = Scorer(model)
    for rows in ([[0, "gold"]], [[0, "gold"], ["no number", "basic"]]):
        assert scorer.score(scorer.reader.records(rows)).scores[0, 0] == 20


def test_a_softmax_may_have_a_score_for_each_of_two_classes():
    model = Model("softmax", "y", Encoder(()), Scaler((), ()), ((), ()), (0.0, 0.0), (), ("a", "b"))
    np.testing.assert_allclose(model.predict(np.log([[1.0, 3.0]])), [[0.25, 0.75]])
