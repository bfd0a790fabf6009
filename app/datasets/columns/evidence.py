"""What a column's cells could be, counted over every row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.cells import LARGEST_EXACT_INTEGER, Cells, nulled, spelt
from app.datasets.columns.kinds import WORD, CellForm, CellKind, classify, group_by_kind
from models.features.values import Spelling, is_common_unit, missing_numbers, tidy

MAX_LEVELS = 50_000  # A column with more distinct values than this is text.
NEARLY_ALL = 0.9  # If this share of a column's cells is of one sort, the others are taken for slips.
_MOST_STRINGS = 2000  # Strings that spell numbers are remembered while they could be a classifier's labels.
_MOST_KINDS = 100  # Free text such as "12 Elm" shows ever more units. Past this many, they count as words.
_PROBED_CELLS = 50  # So many of a batch's first cells show whether its numbers can be counted in bulk.


class KindTotals(NamedTuple):
    """The cells of one kind. The first fields order the kinds by where each first occurs."""

    first_place: int
    first_text: str
    cells: int
    largest: float


@dataclass
class ColumnEvidence:
    spelling: Spelling
    """This holds the markers that the user declared missing. Such cells are no evidence."""
    strings: Counter[str] | None
    """The cells, while they are few and all typed as strings. It is None for a format without types."""
    kinds: dict[CellKind, KindTotals] = field(default_factory=dict)
    words: Counter[str] = field(default_factory=Counter)
    """The cells that are words or codes, or numbers with an uncommon unit, which may prove to be words."""
    markers: Counter[str] = field(default_factory=Counter)
    is_filled: bool = False
    has_percentages: bool = False

    def select(self, forms: CellForm, unit: str | None = None) -> list[KindTotals]:
        return [self.kinds[kind] for kind in self.kinds if kind.form in forms and unit in (None, kind.unit)]

    def count(self, forms: CellForm, unit: str | None = None) -> int:
        return sum(totals.cells for totals in self.select(forms, unit))

    def share(self, forms: CellForm) -> float:
        return self.count(forms) / max(self.count(~CellForm.MARKER), 1)

    def largest(self, forms: CellForm, unit: str | None = None) -> float:
        return max((totals.largest for totals in self.select(forms, unit)), default=0)

    def commonest_unit(self) -> str:
        units = sorted({kind.unit for kind in self.kinds if kind.unit})
        return max(units, key=lambda unit: self.count(CellForm.NUMBERS, unit), default="")

    def without_false_units(self) -> "ColumnEvidence":
        """Counts numbers with an uncommon unit as words, unless nearly the whole column has that unit."""
        if not (unit := self.commonest_unit()):
            return self
        with_unit = self.count(CellForm.NUMBERS, unit)
        zeros = 0 if self.largest(CellForm.NUMBERS, "") else self.count(CellForm.NUMBERS, "")
        is_shared = with_unit >= NEARLY_ALL * (self.count(~CellForm.MARKER) - zeros)
        # A word before whole numbers labels them, as in "No. 5". Before Rp 5.000 it is a currency.
        is_prefix = min(self.select(CellForm.NUMBERS, unit)).first_text.startswith(unit)
        is_label = is_prefix and with_unit == self.count(CellForm.INTEGERS, unit)
        trusted = ("", unit if is_shared and not is_label else "")
        revised = replace(self, kinds={})
        for kind, totals in self.kinds.items():
            revised._note(kind if kind.unit in trusted or is_common_unit(kind.unit) else WORD, totals)
        return revised

    def add(self, cells: Cells, places: Sequence[int]) -> None:
        for type, values in cells.typed.items():
            if values.count():
                self.strings = None
                self.has_percentages |= type == "percentage"
                if type == "boolean":
                    self._add_text(Cells(values.cast(pl.String)), places)
                else:
                    self._add_typed(values, places)
        if self.strings is not None and len(cells.counts) + len(self.strings) <= _MOST_STRINGS:
            self.strings.update(cells.tidied.counts)
        else:
            self.strings = None
        numbers = self._add_plain_numbers(cells, places)
        if numbers is None:
            self._add_text(cells, places)
        elif numbers.count() < cells.text.count():
            self._add_text(Cells(nulled(cells.text, numbers.is_not_null())), places)

    def _add_plain_numbers(self, cells: Cells, places: Sequence[int]) -> pl.Series | None:
        """Counts in bulk, and returns, the cells that are plainly numbers, if the first cells are such."""
        has_whole = False
        for text in cells.text.head(_PROBED_CELLS).drop_nulls().to_list():
            kind, _ = classify(tidy(text))
            if kind.unit or kind.form not in CellForm.NUMBERS | CellForm.MARKER:
                return None
            if kind.form in CellForm.FRACTIONS and text not in self.spelling.na:
                # Once one cell shows a decimal mark, no other can be a code or in thousands.
                numbers = cells.plain_numbers("." if kind.form == CellForm.POINT else ",")
                self._add_typed(numbers, places, kind.form)
                return numbers
            has_whole |= kind.form == CellForm.WHOLE
        if not has_whole:
            return None
        integers = cells.text.cast(pl.Int64, strict=False)
        is_exact = integers.is_between(-LARGEST_EXACT_INTEGER, LARGEST_EXACT_INTEGER)
        numbers = nulled(integers, ~is_exact | (integers.cast(pl.String) != cells.text)).cast(pl.Float64)
        self._add_typed(numbers, places)
        return numbers

    def _add_typed(self, values: pl.Series, places: Sequence[int], form: CellForm | None = None) -> None:
        self.is_filled |= values.count() > 0
        if values.dtype == pl.Float64 and (markers := missing_numbers(self.spelling)):
            values = nulled(values, values.is_in(markers))
        if not values.count():
            return
        numbers = values.drop_nulls().to_physical().to_numpy()
        if values.dtype == pl.Datetime:
            form = CellForm.DATE
        elif form is None and (numbers != np.rint(numbers)).any():
            form = CellForm.TYPED_FRACTION
        elif form is None:
            form = CellForm.BIT if 0 <= numbers.min() <= numbers.max() <= 1 else CellForm.WHOLE
        row = 0 if values[0] is not None else values.is_not_null().arg_max() or 0
        largest = float(max(numbers.max(), -numbers.min()))
        self._note(CellKind(form), KindTotals(places[row], spelt(values[row]), len(numbers), largest))

    def _add_text(self, cells: Cells, places: Sequence[int]) -> None:
        if len(self.words) > MAX_LEVELS and self.share(CellForm.LEVELS) > NEARLY_ALL:
            return  # It is text, whatever follows.
        cells = cells.tidied
        counts = cells.counts
        self.is_filled |= bool(counts)
        for kind, largest, values in group_by_kind([text for text in counts if text not in self.spelling.na]):
            found = {value: counts[value] for value in values}
            if kind.form == CellForm.MARKER:
                self.markers.update(found)
                continue
            if kind.unit and kind not in self.kinds and len(self.kinds) >= _MOST_KINDS:
                kind = WORD
            may_be_word = kind.form in CellForm.LEVELS or (kind.unit and not is_common_unit(kind.unit))
            if may_be_word and len(self.words) <= MAX_LEVELS:
                self.words.update(found)
            row = 0 if cells.text[0] in found else cells.text.is_in(values).arg_max() or 0
            self._note(kind, KindTotals(places[row], cells.text[row], sum(found.values()), largest))

    def _note(self, kind: CellKind, new: KindTotals) -> None:
        old = self.kinds.get(kind, new._replace(cells=0))
        largest = max(old.largest, new.largest)
        self.kinds[kind] = min(old, new)._replace(cells=old.cells + new.cells, largest=largest)
