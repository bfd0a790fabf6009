"""A scorer scores rows that may be faulty, for requests, batches and evaluations alike."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.errors import Notice
from models.features import AnyFeature
from models.features.base import LARGEST, FaultCode
from models.features.reading import Reader, Reading
from models.model import Model

OnMissing: TypeAlias = Literal["reject", "impute"]
OnUnseen: TypeAlias = Literal["average", "reject"]

_MOST_LISTED_ROWS = 20
"""A warning names this many rows, so that it stays short for a large request."""
_TOLERATED = {
    "missing_value": "{name!r}, never missing in training, was filled in for {count:,} of the {noun}s.",
    "unseen_level": "{name!r} has a level unseen in training in {count:,} of the {noun}s, scored as average.",
}


@dataclass(frozen=True)
class Fault:
    """A fault is one thing that is wrong with one input, in some rows."""

    code: FaultCode
    input: AnyFeature
    position: int
    rows: Integers
    reading: Reading

    def describe(self, row: int) -> str:
        name = repr(self.input.name)
        if self.code == "missing_value":
            return (
                f"{name} is missing, and never was in training. "
                'Send a value, or set the deployment\'s "on_missing" to "impute".'
            )
        sent = self.reading.sent(row, self.position)
        return f"{name} is {reprlib.repr(sent)}, {self.input.describe_fault(self.code, sent)}"

    def notice(self) -> Notice:
        """A fault that was tolerated becomes this warning."""
        shown = self.rows[:_MOST_LISTED_ROWS].tolist()
        rows = ", ".join(map(str, shown))
        if more := len(self.rows) - len(shown):
            rows += f" and {more} more"
        where = f"{'rows' if shown[1:] else 'row'} {rows}"
        if self.code == "missing_value":
            message = f"{self.input.name!r} is missing in {where}, and took its training average."
        else:
            values = ", ".join(
                dict.fromkeys(reprlib.repr(self.reading.sent(r, self.position)) for r in shown)
            )
            message = (
                f"{self.input.name!r} is {values} in {where}. "
                "Training never saw that, so it was scored as the average level."
            )
        return Notice(self.code, message, (self.input.name,))


def tolerance_notices(counts: Mapping[tuple[str, str], int], noun: str = "row") -> list[Notice]:
    """A whole table's warnings follow from its counts of tolerated rows, by fault code and input name."""
    return [
        Notice(code, _TOLERATED[code].format(name=name, count=count, noun=noun), (name,))
        for (code, name), count in counts.items()
    ]


class Scored(NamedTuple):
    scores: Floats
    """The scores of refused rows are zeros, not answers."""
    refused: list[Fault]
    tolerated: list[Fault]


class Scorer:
    def __init__(
        self,
        model: Model,
        on_missing: OnMissing = "reject",
        on_unseen: OnUnseen = "average",
        reader: Reader | None = None,
    ) -> None:
        self.model = model
        self.reader = reader or Reader(model.encoder.inputs)
        self._tolerates = {"missing_value": on_missing == "impute", "unseen_level": on_unseen == "average"}
        self._had_missing = np.array([input.had_missing for input in model.encoder.inputs])
        self._limits = np.array([input.cell_limit for input in model.encoder.inputs])
        self._largest_score = min(model.family.largest_score, LARGEST)
        self._safe_squares = min(self._largest_score**2, LARGEST)

    def score(self, reading: Reading) -> Scored:
        cells = reading.cells
        refused: list[Fault] = []
        tolerated: list[Fault] = []
        faultless = self._is_faultless(cells)
        if not faultless:
            valid = (np.abs(cells) < self._limits) | (np.isnan(cells) & self._had_missing)
            for position in (~valid.all(axis=0)).nonzero()[0].tolist():
                for fault in self._faults(reading, position):
                    (tolerated if self._tolerates.get(fault.code) else refused).append(fault)
            if refused:
                cells = cells.copy()
                for fault in refused:
                    cells[fault.rows, fault.position] = np.nan
        scores = self.model.scores(cells, faultless, reading.texts)
        if not np.vdot(scores, scores) < self._safe_squares:
            refused += self._unscorable(reading, cells, scores)
        for fault in refused:
            scores[fault.rows] = 0.0
        return Scored(scores, refused, tolerated)

    def _is_faultless(self, cells: Floats) -> bool:
        if self.model.encoder.categories:
            return bool(np.count_nonzero(np.abs(cells) < self._limits) == cells.size)
        flat = cells.ravel("K")
        return bool(np.vdot(flat, flat) < LARGEST)  # A NaN or an infinity fails this one quick pass too.

    def _faults(self, reading: Reading, position: int) -> list[Fault]:
        input = self.reader.inputs[position]
        column = reading.cells[:, position]
        masks: dict[FaultCode, Flags] = {}
        masks[input.fault_beyond_limit] = np.isfinite(column) & (np.abs(column) >= input.cell_limit)
        masks["invalid_value"] = np.isinf(column)
        if not input.had_missing:
            masks["missing_value"] = np.isnan(column)
        found = {code: np.flatnonzero(mask) for code, mask in masks.items() if mask.any()}
        return [Fault(code, input, position, rows, reading) for code, rows in found.items()]

    @np.errstate(all="ignore")
    def _unscorable(self, reading: Reading, cells: Floats, scores: Floats) -> list[Fault]:
        """A score that is too large is blamed on the input of its largest term, or of a term that is NaN."""
        rows = np.flatnonzero(~((scores > -LARGEST) & (scores < self._largest_score)).all(axis=1))
        if not rows.size:
            return []
        encoder = self.model.encoder
        # The last owner takes the blame in a model that has no dense term.
        owners = np.array([*(term[0].input for term in encoder.dense_terms), 0])
        sizes = np.abs(encoder.encode(cells[rows]).dense - self.model.scaler.mean)
        sizes *= np.abs(self.model.dense_coefficients).max(axis=0)
        blamed = owners[np.column_stack((sizes, np.zeros(len(rows)))).argmax(axis=1)]
        return [
            Fault("unscorable_value", encoder.inputs[position], position, rows[blamed == position], reading)
            for position in np.unique(blamed).tolist()
        ]
