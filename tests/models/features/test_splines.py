import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

from models.errors import Refusal
from models.features.axis import CYCLES, Axis
from models.features.category import Category
from models.features.date import Date
from models.features.encoder import Encoder
from models.features.number import Number

INPUTS = (
    Number("x", mean=1.0, had_missing=True),
    Number("z", mean=2.5),
    Category("plan", ("a", "b", "c"), (0.5, 0.25, 0.25)),
)
X = Axis(0, (-1.0, 0.0, 0.5, 4.0), has_rest=True)
Z = Axis(1, (0.0, 2.0, 3.0))
PLAN = Axis(2, (0.0, 2.0), has_rest=True)


def heights(spline, cells, weights):
    encoder = Encoder(INPUTS, splines=(spline,))
    return encoder.encode(np.array(cells, float)).basis @ weights


def test_a_curve_is_a_linear_interpolation_and_flat_beyond_its_knots():
    x = np.append(np.random.default_rng(0).uniform(-3, 6, 50), X.knots)
    weights = np.array([3.0, -1, 2, 7, 100])
    found = heights((X,), np.column_stack((x, 0 * x, 0 * x)), weights)
    np.testing.assert_allclose(found, np.interp(x, X.knots, weights[:4]), atol=1e-14)


def test_a_gap_takes_its_own_term_or_else_the_mean():
    assert heights((X,), [[np.nan, 0, 0]], np.array([3.0, -1, 2, 7, 100])) == [100]
    assert heights((Z,), [[0, np.nan, 0]], np.array([0.0, 10, 20])) == [15]


def test_a_pair_is_a_bilinear_interpolation():
    random = np.random.default_rng(1)
    cells = np.column_stack((random.uniform(-1, 4, 50), random.uniform(0, 3, 50), np.zeros(50)))
    grid = random.normal(size=(5, 3))
    expected = RegularGridInterpolator((X.knots, Z.knots), grid[:4])(cells[:, :2])
    np.testing.assert_allclose(heights((X, Z), cells, grid.ravel()), expected, atol=1e-14)


def test_levels_without_a_knot_and_unseen_ones_share_the_last_term():
    grid = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]])
    cells = [[0, 1, code] for code in (0, 1, 2, 3)]
    assert heights((PLAN, Z), cells, grid.ravel()).tolist() == [1.5, 7.5, 4.5, 7.5]


def test_terms_are_named_by_their_knots():
    names = Encoder(INPUTS, splines=((X,), (Z, PLAN))).names
    assert names[:7] == ("z", "x=-1", "x=0", "x=0.5", "x=4", "x=(missing)", "z=0*plan=a")
    assert names[8] == "z=0*plan=(other)"


def test_the_parts_of_a_date_follow_the_calendar():
    seconds = np.random.default_rng(2).integers(-(10**9), 3 * 10**9, 2000)
    dates = pd.to_datetime(seconds, unit="s")
    assert (CYCLES["hour"].of(seconds) == dates.hour).all()
    assert (CYCLES["weekday"].of(seconds) == dates.day_of_week).all()
    apart = np.abs(CYCLES["day_of_year"].of(seconds) + 1 - dates.day_of_year.to_numpy())
    assert np.minimum(apart, 365 - apart).max() <= 2


@pytest.mark.parametrize(
    "spline",
    [
        (),
        (X, Z, PLAN),
        (Axis(9, (0.0,)),),
        (Axis(0, ()),),
        (Axis(0, (1.0, 1.0)),),
        (Axis(0, (0.0, 1e300)),),
        (Axis(0, (0.0, 1.0), "hour"),),
        (Axis(2, (0.0, 7.0), has_rest=True),),
        (Axis(2, (0.0, 1.0)),),
        (Axis(3, (0.0, 9.0), "weekday"),),
    ],
)
def test_an_imported_spline_must_suit_its_inputs(spline):
    inputs = (*INPUTS, Date("day"))
    trend = (Axis(3, (0.0, 1e9)),)
    Encoder(inputs, splines=(trend, (X, PLAN))).validate()
    with pytest.raises(Refusal):
        Encoder(inputs, splines=(trend, spline)).validate()
