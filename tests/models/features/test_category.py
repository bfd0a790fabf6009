import math

import numpy as np
import pytest

from models.errors import Refusal
from models.features.base import UNREADABLE
from models.features.category import Category
from models.features.columns import Coded
from models.features.reading import Reader
from models.features.values import Spelling


def category(*levels, **fields):
    return Category("k", levels, (1 / len(levels),) * len(levels), **fields)


def learn(*blocks, numeric=False):
    blank = Category("k", (), (), numeric=numeric)
    first, *rest = (blank.summarise(block, None) for block in blocks)
    return blank.learn(sum(rest, first), blocks[0], None)


def test_levels_are_those_that_occur_in_order_with_the_missing_one_last():
    values = [None, "b", "unused", "a"]
    learnt = learn(Coded(np.array([0, 3]), values), Coded(np.array([1, 3]), values))
    assert (learnt.levels, learnt.shares, learnt.had_missing) == (("a", "b", None), (0.5, 0.25, 0.25), True)
    assert learn(np.array([10, 2, 2.5]), numeric=True).levels == ("2", "2.5", "10")


def test_a_value_finds_its_level_however_it_is_typed():
    read = category("1.1", "1.10", "2.50", "Dr.").cell_reader()
    cells = [read(value) for value in ("1.10", " DR ", 2.5, "Prof", 1.1, ["Dr."], None)]
    np.testing.assert_array_equal(cells, [1, 3, 2, 4, UNREADABLE, UNREADABLE, math.nan])


def test_a_missing_value_takes_the_missing_level_or_else_counts_as_unseen():
    assert category("a", None).fill == 1
    assert category("a", "b").fill == category("a", "b").unseen_code == 2


def test_an_unseen_level_scores_as_the_average_level():
    plan = Category("plan", ("basic", "gold"), (0.75, 0.25))
    assert plan.scores_by_code(np.array([[4.0], [8.0]])).tolist() == [[4], [8], [5]]


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize(
    "fields", [{}, {"numeric": True}, {"numeric": True, "spelling": Spelling(decimal=",")}]
)
def test_a_float32_finds_the_one_level_that_rounds_to_it(fields, repeats):
    reader = Reader([category("0.1", "0.3", "0.30000001", "0.5", "0.50000001", "16777217", **fields)])
    sent = np.array([0.1, 0.3, 0.5, 16777217, 0.10000001] * repeats, np.float32)
    # Two levels round to the second value. The third is a level exactly, and the fourth is no fraction.
    expected = [0, 6, 3, 6, 6] * repeats
    assert reader.matrix(sent[:, None]).cells[:, 0].tolist() == expected
    assert reader.records(sent[:, None].tolist()).cells[:, 0].tolist() == expected
    assert reader.records([[0.1000000015]]).cells.item() == 6


def test_rare_levels_share_a_bin_for_drift_and_the_missing_one_counts_in_none():
    bins = category(*map(str, range(19)), None).drift_bins()
    assert bins.bin_of_code.tolist() == [*range(15), *[15] * 5, 16]
    assert bins.shares == pytest.approx([*[1 / 19] * 15, 4 / 19, 0])


@pytest.mark.parametrize(
    ("faulty", "mention"),
    [
        (category("a", "a"), "appears 2 times"),
        (Category("k", ("a", "b"), (1.0,)), "needs 2 shares"),
        (category("1", "one", numeric=True), "said to be numbers"),
    ],
)
def test_a_category_that_training_could_not_make_is_refused(faulty, mention):
    category("1", None, numeric=True).validate()
    with pytest.raises(Refusal, match=mention):
        faulty.validate()
