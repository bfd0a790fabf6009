"""A table of orders that straight lines cannot fit: it has a curve, a gap, a pair, a date and a text."""

from datetime import datetime, timedelta

import numpy as np
from scipy.special import expit

INPUTS = ["size", "score", "plan", "member", "noise", "placed", "note"]
WORDS = [
    "please",
    "send",
    "the",
    "parcel",
    "soon",
    "thanks",
    "order",
    "late",
    "my",
    "a",
    "box",
    "to",
    "door",
    "call",
    "first",
]


def orders(rows=3000, seed=0):
    """The result is the table, with a target of each sort, and each row's true probability of `late`."""
    random = np.random.default_rng(seed)
    size, score, noise = random.uniform(-2, 2, (3, rows))
    gap = random.random(rows) < 0.15
    plan = random.integers(3, size=rows)
    member = random.random(rows) < 0.5
    placed = [
        datetime(2023, 1, 1) + timedelta(minutes=int(m)) for m in random.integers(700 * 1440, size=rows)
    ]
    urgent = random.random(rows) < 0.3
    notes = [" ".join([*random.choice(WORDS, 7), *["refund"] * int(each)]) for each in urgent]
    is_night = np.array([moment.hour < 6 for moment in placed])
    truth = (
        size**2
        - 2
        + np.where(gap, 1.5, 0.5 * score)
        + (plan - 1) * size
        + 1.5 * is_night
        + 1.5 * urgent
        - 0.5 * member
    )
    drawn = truth + random.logistic(size=rows)
    table = {
        "size": size,
        "score": [None if missing else value for missing, value in zip(gap, score.tolist(), strict=True)],
        "plan": np.array(["basic", "plus", "pro"])[plan].tolist(),
        "member": member,
        "noise": noise,
        "placed": [moment.isoformat() for moment in placed],
        "note": notes,
        "late": (drawn > 0).astype(int),
        "days": truth + random.normal(size=rows),
        "calls": random.poisson(np.exp(truth / 2)),
        "tier": np.array(["low", "mid", "top"])[np.digitize(drawn, [-1, 1])].tolist(),
        "large": np.abs(size) + random.normal(0, 0.3, rows) > 1,
    }
    return table, expit(truth)


def records(table, names=INPUTS):
    columns = [np.array(table[name], object).tolist() for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
