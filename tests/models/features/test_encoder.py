import sqlite3
from contextlib import closing

import numpy as np
import pytest

from models.errors import Refusal
from models.features.base import Factor
from models.features.category import Category
from models.features.columns import Coded
from models.features.encoder import Encoder
from models.features.number import Number
from models.features.products import polynomial_terms, products
from models.features.reading import Reader

FEATURES = (
    Number("age", mean=40.0, had_missing=True),
    Category("plan", ("basic", "gold", None), (0.5, 0.25, 0.25), had_missing=True),
    Number("income", mean=100.0, had_missing=True, transform="sqrt"),
    Number("student", "boolean", mean=0.5, had_missing=True),
)
ENCODER = Encoder(FEATURES, products(FEATURES, 1, [["age", "age"], ["plan", "income"]], {"plan": 0}))
ROWS = [[3, "gold", 16, True], [None, None, None, None], [2, "platinum", 64, "no"]]
CELLS = Reader(FEATURES).records(ROWS).cells


def test_terms_are_the_numbers_then_the_products_then_the_levels():
    numbers = ("age", "sqrt(income)", "student")
    multiplied = ("age^2", "plan=gold*sqrt(income)", "plan=(missing)*sqrt(income)")
    assert ENCODER.names == (*numbers, *multiplied, "plan=basic", "plan=gold", "plan=(missing)")
    assert ENCODER.width == len(ENCODER.names) == 9
    assert ENCODER.indicators == (2,)


@pytest.mark.parametrize("order", ["C", "F"])
def test_missing_values_are_filled_before_transforms_and_an_unseen_level_is_each_level_in_part(order):
    cells = CELLS.copy(order)
    dense, codes, _ = ENCODER.encode(cells)
    assert dense.tolist() == [[3, 4, 1, 9, 4, 0], [40, 10, 0.5, 1600, 0, 10], [2, 8, 0, 4, 2, 2]]
    assert codes.tolist() == [[1], [2], [3]]
    np.testing.assert_array_equal(cells, CELLS)


def test_training_columns_are_encoded_as_a_request_is():
    columns = {
        "age": np.array([3, np.nan, 2]),
        "plan": Coded(np.array([2, 0, 1]), [None, "platinum", "gold"]),
        "income": np.array([16, np.nan, 64]),
        "student": np.array([1, np.nan, 0]),
    }
    np.testing.assert_equal(ENCODER.encode_columns(columns, 3), ENCODER.encode(CELLS))


def test_a_degree_multiplies_only_the_continuous_inputs():
    squared = Encoder(FEATURES, products(FEATURES, 2, [["income", "age"]], {}))
    assert squared.names[3:6] == ("age^2", "age*sqrt(income)", "sqrt(income)^2")
    assert 2 + len(squared.products) == polynomial_terms(2, 2)


def test_the_features_sql_gives_the_same_terms():
    cells = [feature.cell_sql(feature.name, impute=True) for feature in FEATURES]
    terms = [
        " * ".join(FEATURES[factor.input].factor_sql(factor, cells[factor.input]) for factor in term)
        for term in ENCODER.dense_terms
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (age, plan, income, student)")
        database.executemany("INSERT INTO data VALUES (?, ?, ?, ?)", ROWS)
        found = database.execute(f"SELECT {', '.join(terms)} FROM data").fetchall()
    assert list(map(list, found)) == ENCODER.encode(CELLS)[0].tolist()


@pytest.mark.parametrize(
    "product",
    [(), (Factor(4),), (Factor(0, level=0),), (Factor(0, 21),), (Factor(1),), (Factor(1, level=3),)],
)
def test_a_product_of_factors_that_the_features_lack_is_refused(product):
    ENCODER.validate()
    with pytest.raises(Refusal, match="Product 0"):
        Encoder(FEATURES, (product,)).validate()
