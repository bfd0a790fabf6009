"""These functions choose the test rows, and the fold that holds out each of the other rows.

A split gives each row a part: TEST, or its fold from 0. With fewer rows or groups than folds, there are
fewer folds.
"""

import math

import numpy as np

from models.arrays import Floats, Integers

TEST = -1


def at_random(strata: Integers, test_size: float, folds: int, seed: int) -> Integers:
    """Each stratum is spread evenly over the parts, and keeps at least one row for training."""
    if not test_size and not folds:
        return np.zeros(len(strata), np.int8)
    random = np.random.default_rng(seed)
    sizes = np.bincount(strata)
    assigned = 0
    by_stratum = []
    for size, tested in zip(sizes, _test_counts(sizes, test_size), strict=True):
        own_parts = np.full(size, TEST, np.int8)
        # The folds go on from where the last stratum stopped, so that small strata do not all start in 0.
        fold_order = np.roll(np.arange(max(folds, 1), dtype=np.int8), -assigned)
        own_parts[tested:] = np.resize(fold_order, size - tested)
        assigned += size - tested
        random.shuffle(own_parts)
        by_stratum.append(own_parts)
    parts = np.empty(len(strata), np.int8)
    parts[np.argsort(strata.astype(np.uint16), kind="stable")] = np.concatenate(by_stratum)
    return parts


def by_group(groups: Floats, strata: Integers, test_size: float, folds: int, seed: int) -> Integers:
    """Whole groups are split at random. A group counts towards the rarest stratum that it has a row of.

    A row whose group is NaN is a group by itself.
    """
    distinct, members = np.unique(groups, return_inverse=True, equal_nan=False)
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    rarest = np.zeros(len(distinct), rarity.dtype)
    np.maximum.at(rarest, members, rarity[strata])
    return at_random(rarest, test_size, folds, seed)[members]


def by_time(times: Floats, test_size: float, folds: int) -> Integers:
    """The latest rows are the test, and the folds are spans of time. Rows of one moment stay together.

    Spans count back from the latest. There is one more than `folds`, as the earliest has no past to be
    predicted from.
    """
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    before = np.cumsum(sizes) - sizes
    boundaries = np.append(before[1:], len(times))
    wanted = len(times) - _test_rows(len(times), test_size)
    candidates = boundaries[:-1] if test_size and len(sizes) > 1 else boundaries
    trained = int(np.abs(candidates - wanted).argmin()) + 1
    spans = before[:trained] * (folds + 1) // boundaries[trained - 1]
    parts = np.full(len(sizes), TEST, np.int8)
    parts[:trained] = np.unique(-spans, return_inverse=True)[1]
    return parts[moments]


def once_classes_differ(spans: Integers, actual: Floats | Integers) -> Integers:
    """The earliest spans are joined until they hold two classes of each label, as a fit needs both."""
    for earliest in range(spans.max(), 0, -1):
        if np.ptp(actual[spans >= earliest], axis=0).all():
            return np.minimum(spans, earliest)
    return np.minimum(spans, 0)


def _test_rows(rows: int, test_size: float) -> int:
    """The product is rounded first, because 100 * 0.07 is a little more than 7 in floating point."""
    return math.ceil(round(rows * test_size, 6))


def _test_counts(sizes: Integers, test_size: float) -> Integers:
    """The test rows are shared among the strata by the method of largest remainders."""
    exact = sizes * test_size
    spare = np.maximum(sizes - 1, 0)
    counts: Integers = np.minimum(exact.astype(int), spare)
    able = np.flatnonzero(counts < spare)
    neediest = able[np.argsort((counts - exact)[able], kind="stable")]
    counts[neediest[: _test_rows(sizes.sum(), test_size) - counts.sum()]] += 1
    return counts
