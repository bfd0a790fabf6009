"""Scoring rows that may be faulty, for requests, batches and evaluations alike."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.errors import Notice
from models.features.cells import spellings
from models.features.inputs import Category, Input, Number
from models.features.reading import Reader, Reading
from models.model import Model
from models.wording import listing

OnMissing: TypeAlias = Literal["reject", "impute"]
OnUnseen: TypeAlias = Literal["average", "reject"]
FaultCode: TypeAlias = Literal["invalid_value", "missing_value", "unseen_level", "unscorable_value"]

LARGEST = 1e150
"""Past this, a square overflows."""

_TOLERATED = {
    "missing_value": "{name!r}, never missing in training, was filled in for {count:,} of the {noun}s.",
    "unseen_level": "{name!r} has a level unseen in training in {count:,} of the {noun}s, scored as average.",
}


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with one input, in some rows."""

    code: FaultCode
    input: Input
    position: int
    rows: Integers
    reading: Reading

    def describe(self, row: int) -> str:
        sent = self.reading.sent(row, self.position)
        name, value = repr(self.input.name), reprlib.repr(sent)
        if self.code == "missing_value":
            return (
                f"{name} is missing, and never was in training. "
                'Send a value, or set the deployment\'s "on_missing" to "impute".'
            )
        if isinstance(self.input, Category):
            if self.code == "invalid_value" and isinstance(sent, int | float):
                rivals = listing(spellings(self.input).get((type(sent) is bool, sent), []))
                return (
                    f"{name} is {value}, which does not tell the levels {rivals} apart. Send it as a string."
                )
            known = reprlib.repr([level for level in self.input.levels if level is not None])
            return f"{name} is {value}, which is none of the levels seen in training: {known}."
        if self.code == "invalid_value":
            return f"{name} is {value}, which is not a {self.input.type}."
        if self.input.transform:
            return f"{name} is {value}, for which {self.input.transform}({self.input.name}) gives no score."
        return f"{name} is {value}, which is too large to score."

    def notice(self) -> Notice:
        """The warning for a fault that was tolerated."""
        shown = self.rows[:20].tolist()
        rows = ", ".join(map(str, shown)) + (
            f" and {len(self.rows) - 20} more" if self.rows[20:].size else ""
        )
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
    """The warnings for a whole table, from its counts of tolerated rows by fault code and input name."""
    return [
        Notice(code, _TOLERATED[code].format(name=name, count=count, noun=noun), (name,))
        for (code, name), count in counts.items()
    ]


class Scored(NamedTuple):
    scores: Floats
    """Those of refused rows are zeros, not answers."""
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
        self._limits = np.array(
            [LARGEST if isinstance(input, Number) else len(input.levels) for input in model.encoder.inputs]
        )

    def score(self, reading: Reading) -> Scored:
        cells = reading.cells
        refused: list[Fault] = []
        tolerated: list[Fault] = []
        faultless = self._is_faultless(cells)
        if not faultless:
            sound = (np.abs(cells) < self._limits) | (np.isnan(cells) & self._had_missing)
            for position in (~sound.all(axis=0)).nonzero()[0].tolist():
                for fault in self._faults(reading, position):
                    (tolerated if self._tolerates.get(fault.code) else refused).append(fault)
            if refused:
                cells = cells.copy()
                for fault in refused:
                    cells[fault.rows, fault.position] = np.nan
        scores = self.model.scores(cells, faultless)
        if not np.vdot(scores, scores) < LARGEST:
            refused += self._unscorable(reading, cells, scores)
        for fault in refused:
            scores[fault.rows] = 0.0
        return Scored(scores, refused, tolerated)

    def _is_faultless(self, cells: Floats) -> bool:
        if self.model.encoder.categories:
            return bool(np.count_nonzero(np.abs(cells) < self._limits) == cells.size)
        flat = cells.ravel("K")
        return bool(np.vdot(flat, flat) < LARGEST)  # One quick pass, which a NaN or an infinity fails.

    def _faults(self, reading: Reading, position: int) -> list[Fault]:
        input, column = self.reader.inputs[position], reading.cells[:, position]
        beyond: FaultCode = "unseen_level" if isinstance(input, Category) else "unscorable_value"
        masks = {beyond: np.isfinite(column) & (np.abs(column) >= self._limits[position])}
        masks["invalid_value"] = np.isinf(column)
        if not input.had_missing:
            masks["missing_value"] = np.isnan(column)
        return [
            Fault(code, input, position, np.flatnonzero(m), reading) for code, m in masks.items() if m.any()
        ]

    @np.errstate(all="ignore")
    def _unscorable(self, reading: Reading, cells: Floats, scores: Floats) -> list[Fault]:
        """Blames each runaway score on the input of its largest term; argmax takes NaN to be the largest."""
        rows = np.flatnonzero(~(np.abs(scores) < LARGEST).all(axis=1))
        if not rows.size:
            return []
        encoder = self.model.encoder
        owners = np.array([term[0].input for term in encoder.dense_terms])
        blamed = owners[np.abs(encoder.encode(cells[rows])[0]).argmax(axis=1)]
        return [
            Fault("unscorable_value", encoder.inputs[position], position, rows[blamed == position], reading)
            for position in np.unique(blamed).tolist()
        ]
