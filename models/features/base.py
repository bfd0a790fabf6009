"""This module defines all that training, serving, monitoring and the exports may ask of a feature.

A feature reads each value of its input as a *cell*, which is one float: a number is itself, a level is its
code, a date is its seconds since 1970, a text is its length, and a missing value is NaN. The encoder then
turns a row of cells, and the words of its texts, into terms.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from models.arrays import Floats, Integers
from models.features.columns import Column, coded, plain_number
from models.features.values import Spelling
from models.validation import require, require_names

Summary = TypeVar("Summary")
CellReader: TypeAlias = Callable[[Any], float]
FaultCode: TypeAlias = Literal["invalid_value", "missing_value", "unseen_level", "unscorable_value"]

UNREADABLE = math.inf
"""This is the cell of a value that is not of its input's type, or that could be several of its levels."""
MISSING_NAME = "(missing)"
"""A term's name shows a missing value this way."""
LARGEST = 1e150
"""Numbers and scores must stay below this, so that their squares do not overflow."""


@dataclass(frozen=True)
class Factor:
    """A term is a product of factors. Each is a power of a number, or the indicator of a level or a gap."""

    input: int
    """This is the input's position in the model."""
    power: int = 1
    level: int | None = None
    missing: bool = False


def cell_of(read: Callable[[object, Spelling], float], value: object, spelling: Spelling) -> float:
    """A value that `read` refuses gives the cell `UNREADABLE`."""
    try:
        return read(value, spelling)
    except ValueError:
        return UNREADABLE


class DriftBins(NamedTuple):
    """A feature's baseline for drift puts its cells into bins, either by `cuts` or by `bin_of_code`."""

    shares: Floats
    """Each bin held this share of the training values that were present."""
    low: float
    high: float
    """Training saw no cell outside the range from `low` to `high`."""
    cuts: tuple[float, ...] = ()
    bin_of_code: Integers | None = None


class Feature(ABC, Generic[Summary]):
    """A feature is a frozen dataclass, whose fields are all that a stored model keeps of it."""

    name: str
    type: str
    had_missing: bool
    """Training met a missing value, so requests may send one too."""
    spelling: Spelling

    has_levels: ClassVar[bool] = False
    """A cell is a level's code, and each level has a term."""
    fault_beyond_limit: ClassVar[FaultCode] = "unscorable_value"
    """A readable cell that reaches `cell_limit` has this fault."""

    # Learning

    @abstractmethod
    def summarise(self, column: Column, weights: Floats | None) -> Summary:
        """The summary of one block of training rows is added to those of the others with `+`."""

    @abstractmethod
    def learn(self, summary: Summary, sample: Column, sample_weights: Floats | None) -> Self:
        """The fitted feature follows from the summary of all training rows and a random sample of them."""

    # Reading

    @property
    def is_continuous(self) -> bool:
        """A continuous input is a quantity, so it can have powers, a transform and a unit."""
        return False

    @property
    def takes_numbers(self) -> bool:
        """The input's values are read as numbers, as those of a category of numbers are too."""
        return self.is_continuous

    @property
    def takes_dates(self) -> bool:
        return False

    @property
    def numbers_are_cells(self) -> bool:
        """Any number is its own cell, so a request's numbers need not be read one by one."""
        return False

    @property
    def is_case_sensitive(self) -> bool:
        """Two values that differ only in letter case may have different cells."""
        return False

    @property
    def reading_rules(self) -> Hashable:
        """Two features with equal rules make the same cell of any value."""
        return self.name, self.type, self.spelling

    @abstractmethod
    def cell_reader(self) -> CellReader:
        """The returned function gives the cell of any one value, and never raises."""

    def read_column(self, column: Column, read: CellReader | None = None) -> Floats:
        """Each distinct value is read once. A caller that has kept this feature's cell reader passes it."""
        codes, values = coded(column)
        return np.array(list(map(read or self.cell_reader(), values)), float).take(codes)

    @property
    @abstractmethod
    def fill(self) -> float:
        """This cell stands in for a missing one."""

    @property
    def cell_limit(self) -> float:
        """Ordinary cells are smaller than this in magnitude."""
        return LARGEST

    def value_of(self, cell: float) -> str | float | None:
        """This is the value that a cell stands for, as it is shown to people."""
        return plain_number(cell)

    @abstractmethod
    def describe_fault(self, code: FaultCode, value: object) -> str:
        """The clause says why a value cannot be scored. It follows "'age' is 'old', " in a message."""

    # Terms

    def factors(self, position: int, power: int = 1) -> list[Factor]:
        """The input at this position gives these factors to a product. At power 1 they are its own terms."""
        return []

    def factor_name(self, factor: Factor) -> str:
        return self.name

    def drift_bins(self) -> DriftBins:
        """By default there is one bin, so the input never drifts."""
        return DriftBins(np.ones(1), -math.inf, math.inf)

    # Import and export

    def validate(self) -> None:
        """An imported feature is refused unless training could have made it."""
        require(self.name, "An input has no name.")
        require_names("marker of a missing value", {*self.spelling.na, self.spelling.unit})

    def has_factor(self, factor: Factor) -> bool:
        """An imported product may use only the factors that its features can compute."""
        return False

    @abstractmethod
    def cell_sql(self, column: str, impute: bool) -> str:
        """The SQL reads a column as `cell_reader` reads a value, and fills a missing value if told to."""

    def factor_sql(self, factor: Factor, cell: str) -> str:
        """The SQL computes a factor from the result of `cell_sql`."""
        return cell
