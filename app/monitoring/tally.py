"""A tally is what one revision answered over a stretch of time. Tallies add up across workers and minutes."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Text, cast

from app.core.tables import traffic
from app.monitoring.counts import Counts
from models.arrays import Floats, Integers

COUNTS = cast(traffic.c.counts, Text)
"""This selects the stored counts as text, for `Counts.from_json`."""

_SAMPLE_NUMBERS = 16_384
"""A tally's sample holds so many probabilities, which is 128 kB."""
_FEWEST_SAMPLE_ROWS = 256
"""A model of many classes still keeps so many rows, as a preview of fewer would say little."""


class Origin(NamedTuple):
    """An origin names a revision. Its time tells it from one of the same number that a restore has lost."""

    deployment_id: str
    revision: int
    created_at: float


@dataclass(frozen=True)
class Tally:
    deployment_id: str
    revision: int
    first_at: float
    last_at: float
    counts: Counts
    sample: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """These rows are drawn uniformly. The shadow's predictions follow the model's, and are NaN for none."""

    @property
    def size(self) -> int:
        """The tally takes about so many bytes."""
        return self.sample.nbytes + self.counts.size

    def __add__(self, other: "Tally") -> "Tally":
        return replace(
            self,
            first_at=min(self.first_at, other.first_at),
            last_at=max(self.last_at, other.last_at),
            counts=self.counts + other.counts,
            sample=_merge_samples(self, other),
        )

    def as_row(self, id: str, span: int) -> dict[str, Any]:
        """The counts become text here, so that no write lock is held meanwhile."""
        return vars(self) | {
            "id": id,
            "span": span,
            "rows": self.counts.rows,
            "counts": orjson.Fragment(self.counts.to_json()),
            "sample": self.sample.tobytes(),
            "sample_width": self.sample.shape[1],
        }


def read_sample(stored: bytes | None, width: int) -> Floats:
    return np.frombuffer(stored).reshape(-1, width) if stored else np.empty((0, 0))


def thin(rows: Floats, most: int | None = None) -> Floats:
    """The result is a uniform sample of at most so many rows; by default, as many as a tally keeps."""
    most = _capacity(rows) if most is None else most
    return rows if len(rows) <= most else rows.take(draw(len(rows), most), axis=0)


def draw(rows: int, most: int) -> Integers:
    if rows <= most:
        return np.arange(rows)
    return np.random.default_rng().choice(rows, most, replace=False, shuffle=False)


def _capacity(sample: Floats) -> int:
    return max(_FEWEST_SAMPLE_ROWS, _SAMPLE_NUMBERS // max(sample.shape[1], 1))


def _merge_samples(one: Tally, other: Tally) -> Floats:
    """Each tally gives in proportion to the rows that it stands for, so the result is uniform again."""
    if not (one.sample.size and other.sample.size):
        return one.sample if one.sample.size else other.sample
    rate = min(
        len(one.sample) / one.counts.rows,
        len(other.sample) / other.counts.rows,
        _capacity(one.sample) / (one.counts.rows + other.counts.rows),
    )
    return np.concatenate([thin(part.sample, round(rate * part.counts.rows)) for part in (one, other)])
