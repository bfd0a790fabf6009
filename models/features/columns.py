"""A table's column as NumPy holds it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from models.arrays import Floats, Integers


class Coded(NamedTuple):
    """Row i holds `values[codes[i]]`, so each distinct value is read once. None is a missing value."""

    codes: Integers
    values: Sequence[object]


Column: TypeAlias = Floats | Coded
"""Numbers, with NaN where one is missing, or anything else."""
