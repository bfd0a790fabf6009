"""What one revision answered over a stretch of time, in a form that adds up across workers and minutes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import orjson
from simdjson import Array, Parser
from sqlalchemy import Text, cast

from app.core.tables import traffic
from models.arrays import Floats, Integers

Count: TypeAlias = Literal[
    "requests",
    "rows",
    "flagged",  # Rows decided positive, given any label, or left undecided.
    "verdicts",  # [classes or labels]
    "histogram",  # [outputs, bins]
    "sum",  # Of a regression's predictions.
    "logged",  # [2]: rows with ids that were passed, and flagged.
    "dropped",  # Rows whose inputs and ids went unrecorded.
    "unbinned",  # Rows that count in "rows" and not in "bins".
    "refused",  # Requests.
    "refusals",  # [inputs]: values that were refused.
    "faults",  # [2, inputs], as `Baseline.faults` counts them.
    "bins",  # As `Baseline.bins` weighs them.
    "squares",  # The sum of the squared weights of the rows in those bins.
    "shadow_rows",
    "shadow_agreed",
    "shadow_flagged",
    "shadow_gap",  # The sum over rows of the largest difference between the two models' outputs.
    "shadow_failed",
]
Counts: TypeAlias = dict[Count, Any]
"""Numbers and arrays. One that is absent is zero."""

COUNTS = cast(traffic.c.counts, Text)
"""The stored counts, left as text for `read_counts`."""

_SAMPLE_CELLS = 16_384


class Origin(NamedTuple):
    """A revision. Its time tells it from one of the same number that a restore of the database has lost."""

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
    """A uniform sample of the rows' predictions, with the shadow's beside them: NaN where it gave none."""

    @property
    def rows(self) -> int:
        return int(self.counts.get("rows", 0))

    @property
    def size(self) -> int:
        """In bytes."""
        return self.sample.nbytes + sum(getattr(count, "nbytes", 0) for count in self.counts.values())

    def __add__(self, other: "Tally") -> "Tally":
        return replace(
            self,
            first_at=min(self.first_at, other.first_at),
            last_at=max(self.last_at, other.last_at),
            counts=add([self.counts, other.counts]),
            sample=_merge_samples(self, other),
        )

    def as_row(self, id: str, span: int) -> dict[str, Any]:
        counts = dict(self.counts)
        if "bins" in counts:
            # A fraction of a row says nothing about drift, and its digits would be most of the text.
            counts["bins"] = counts["bins"].round().astype(int)
        sample = {"sample": self.sample.tobytes(), "sample_width": self.sample.shape[1]}
        text = orjson.Fragment(orjson.dumps(counts, option=orjson.OPT_SERIALIZE_NUMPY))  # Before any lock.
        return vars(self) | sample | {"id": id, "span": span, "rows": self.rows, "counts": text}


def read_counts(parser: Parser, text: str) -> Counts:
    """Arrays go from text to NumPy with no Python object for each number."""
    stored: Any = parser.parse(text)
    return {name: _array(name, count) if type(count := stored[name]) is Array else count for name in stored}


def read_sample(cells: bytes | None, width: int) -> Floats:
    return np.frombuffer(cells).reshape(-1, width) if cells else np.empty((0, 0))


def add(parts: Iterable[Counts], *only: Count) -> Counts:
    """Arrays of different models differ in shape, so ask for `only` numbers where models are mixed."""
    summed: Counts = {}
    for counts in parts:
        for name in only or counts:
            if name in counts:
                summed[name] = summed[name] + counts[name] if name in summed else counts[name]
    return summed


def thin(rows: Floats, most: int | None = None) -> Floats:
    """A uniform sample of at most so many rows; by default, as many as a tally keeps."""
    most = _capacity(rows) if most is None else most
    return rows if len(rows) <= most else rows.take(draw(len(rows), most), axis=0)


def draw(rows: int, most: int) -> Integers:
    if rows <= most:
        return np.arange(rows)
    return np.random.default_rng().choice(rows, most, replace=False, shuffle=False)


def _array(name: Count, stored: Any) -> Floats | Integers:
    if name == "bins":
        return np.frombuffer(stored.as_buffer(of_type="d"))
    flat = np.frombuffer(stored.as_buffer(of_type="i"), np.int64)
    return flat.reshape(len(stored), -1) if name in ("faults", "histogram") else flat


def _capacity(sample: Floats) -> int:
    return max(256, _SAMPLE_CELLS // max(sample.shape[1], 1))


def _merge_samples(one: Tally, other: Tally) -> Floats:
    """Each gives in proportion to the rows that it stands for, so the result is uniform again."""
    if not (one.sample.size and other.sample.size):
        return one.sample if one.sample.size else other.sample
    rate = min(
        len(one.sample) / one.rows,
        len(other.sample) / other.rows,
        _capacity(one.sample) / (one.rows + other.rows),
    )
    return np.concatenate([thin(part.sample, round(rate * part.rows)) for part in (one, other)])
