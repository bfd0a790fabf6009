"""Choosing a column's decimal mark. The hard case is a column whose only marks are like 1.234 or 1,234."""

from collections.abc import Sequence
from typing import Literal

from app.datasets.columns.evidence import NEARLY_ALL, ColumnEvidence
from app.datasets.columns.kinds import CellForm
from app.datasets.schemas import ReadAs
from models.features.values import Mark, is_measure

SHOWN_BY: dict[Mark, CellForm] = {".": CellForm.POINT, ",": CellForm.COMMA}
_CURRENCIES_WITH_A_POINT = ("$", "£", "USD", "GBP")


def file_mark(columns: Sequence[ColumnEvidence]) -> Mark | None:
    """Returns the mark that a file's columns of numbers agree on, if any shows one."""
    numeric = [column for column in columns if column.share(CellForm.NUMBERS) > NEARLY_ALL]
    shown = [mark for mark, form in SHOWN_BY.items() if any(column.count(form) for column in numeric)]
    return shown[0] if len(shown) == 1 else None


def choose_mark(
    column: ColumnEvidence, elsewhere: Mark | None, read_as: ReadAs
) -> tuple[Mark, Literal["sure", "likely", "unknown"]]:
    if column.count(CellForm.POINT | CellForm.COMMA):
        return max(SHOWN_BY, key=lambda mark: column.count(SHOWN_BY[mark])), "sure"
    # Other formats have typed numbers, so the text of one column says less about the next.
    if elsewhere == "," and read_as.format == "csv":
        return ",", "sure"
    if not column.count(CellForm.AMBIGUOUS):
        return ".", "sure"
    unit = column.commonest_unit()
    has_commas = column.count(CellForm.COMMA_OR_THOUSANDS)
    # A program that writes 650 without decimals does not write 1.010 with a needless zero.
    has_hundreds = 100 <= column.largest(CellForm.WHOLE) < 1000
    follows_hundreds = has_hundreds and (unit or column.count(CellForm.POINT_OR_ROUND_THOUSANDS))
    # Money seldom has three decimals, and a third decimal that is always zero is seldom one.
    may_be_money = unit and not is_measure(unit) and not unit.endswith(_CURRENCIES_WITH_A_POINT)
    is_round_money = may_be_money and not column.count(CellForm.POINT_OR_THOUSANDS)
    points_group = not has_commas and (follows_hundreds or is_round_money)
    if elsewhere == ".":
        return ".", "unknown" if points_group and unit else "sure"
    if points_group:
        return ",", "likely"
    # Semicolons are what spreadsheets write where the comma is the decimal mark, but not only there.
    if elsewhere == "," or read_as.delimiter == ";" or (may_be_money and not has_commas):
        return ".", "unknown"
    return ".", "likely" if has_commas and read_as.delimiter != "," else "sure"
