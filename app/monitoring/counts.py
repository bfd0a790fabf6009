"""Counts are the numbers that monitoring keeps of some requests. Those of one model add up."""

import operator
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import orjson
from numpy.typing import NDArray
from simdjson import Array, Parser

from models.arrays import Floats, Integers

NO_ARRAY = cast(Any, 0)
"""This stands for an array of zeros whose shape is not known yet. Adding an array to it gives that array."""


@dataclass
class Counts:
    requests: int = 0
    rows: int = 0
    flagged: int = 0
    dropped: int = 0
    """The inputs and ids of so many rows went unrecorded."""
    refused: int = 0
    """So many requests were refused for their rows."""

    verdicts: Integers = NO_ARRAY
    """Each class or label was the answer for so many rows."""
    histogram: NDArray[Any] = NO_ARRAY
    """The shape is [thresholds, bins]."""
    sum: float = 0
    """A regression's predictions add up to this."""
    logged: Integers = NO_ARRAY
    """Of the rows that came with an id, so many were unflagged, and so many flagged."""

    faults: Integers = NO_ARRAY
    """The shape is [2, inputs], as `Baseline.faults` counts them."""
    refusals: Integers = NO_ARRAY
    """Each input had so many of its values refused."""
    bins: Floats = NO_ARRAY
    """Each drift bin has this weight, as `Baseline.bins` gives it."""
    squares: float = 0
    """The squared weights of the rows in the drift bins add up to this."""
    unbinned: int = 0
    """So many of `rows` are in no drift bin."""

    shadow_rows: int = 0
    shadow_failed: int = 0
    shadow_agreed: int = 0
    shadow_flagged: int = 0
    shadow_gap: float = 0
    """Each row's largest difference between the two models' outputs is summed here."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(operator.add, vars(self).values(), vars(other).values()))

    def without_inputs(self) -> Self:
        """A wide model's counts for each input take a megabyte."""
        return replace(self, faults=NO_ARRAY, refusals=NO_ARRAY, bins=NO_ARRAY)

    @property
    def size(self) -> int:
        """The arrays take so many bytes."""
        return int(np.sum([getattr(count, "nbytes", 0) for count in vars(self).values()]))

    def to_json(self) -> bytes:
        # A fraction of a row says nothing about drift, and its digits would be most of the text.
        rounded = replace(self, bins=self.bins.round().astype(int)) if is_present(self.bins) else self
        given = {name: count for name, count in vars(rounded).items() if is_present(count) or count}
        return orjson.dumps(given, option=orjson.OPT_SERIALIZE_NUMPY)

    @classmethod
    def from_json(cls, parser: Parser, text: str) -> Self:
        """Arrays go from text to NumPy with no Python object for each number."""
        stored: Any = parser.parse(text)
        return cls(**{name: _read(name, stored[name]) for name in stored})


def is_present(array: object) -> bool:
    return isinstance(array, np.ndarray)


def _read(name: str, stored: Any) -> Any:
    if type(stored) is not Array:
        return stored
    if name == "bins":
        return np.frombuffer(stored.as_buffer(of_type="d"))
    flat = np.frombuffer(stored.as_buffer(of_type="i"), np.int64)
    return flat.reshape(len(stored), -1) if name in ("faults", "histogram") else flat
