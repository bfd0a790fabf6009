"""From the evidence to a reading for each column, with a word to the user wherever there was doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from app.datasets.columns.cells import MAX_LEVELS
from app.datasets.columns.dates import Order
from app.datasets.columns.evidence import Evidence
from app.datasets.columns.kinds import CODES, DATES, NUMBERS, WORD
from app.datasets.columns.reading import ColumnReading
from app.datasets.formats.source import Source, quoted
from app.datasets.schemas import ReadOptions, Stray
from models.errors import Notice, Refusal
from models.values import MARKS, Mark, fold, parse_truth

_LETTERS = {"t", "f", "y", "n", "yes", "no"}


@dataclass(frozen=True)
class Verdict:
    reading: ColumnReading
    notice: Notice | None = None
    stray: Stray | None = None
    """The first cell that keeps a column with numbers in it from being read as numbers."""
    is_text: bool = False
    refusal: Refusal | None = None


def file_decimal(columns: Sequence[Evidence], options: ReadOptions) -> Mark | None:
    """The mark that the columns of numbers agree on, if any shows one."""
    numeric = [column for column in columns if column.total(NUMBERS) > 9 * column.counts[WORD]]
    shown = [mark for mark in MARKS if any(column.counts[mark] for column in numeric)]
    return options.decimal or (shown[0] if len(shown) == 1 else None)


@dataclass(frozen=True)
class Judge:
    source: Source
    options: ReadOptions
    decimal: Mark | None

    def verdict(self, name: str, column: Evidence) -> Verdict:
        numbers, dates, words = column.total(NUMBERS), column.total(DATES), column.counts[WORD]
        if dates and not numbers + words + column.total(CODES):
            return self._dates(name, column)
        if dates > 9 * (numbers + words):
            return self._nearly_dates(name, column)
        if column.total(CODES) and not column.total([".", ","]):
            return self._codes(name, column)
        if _is_boolean(column):
            return Verdict(ColumnReading("boolean", column.spelling))
        if numbers:
            return self._numbers(name, column)
        # A column of nothing but NA may belong to a small batch of North Americans.
        return (
            _levels(name, column)
            if words or column.markers
            else Verdict(ColumnReading("number", column.spelling))
        )

    def _numbers(self, name: str, column: Evidence) -> Verdict:
        points, commas = column.counts["."], column.counts[","]
        own: Mark | None = "," if commas > points else "." if points else None
        # Other formats have numbers of their own, with a point, beside any that were typed as text.
        is_text_file = self.source.read_as.format == "csv"
        mark = (
            (self.options.decimal or own or self.decimal) if is_text_file else (own or self.options.decimal)
        )
        unit = max(sorted(column.units), key=lambda unit: column.counts[unit], default="")
        misfits = [WORD, *DATES, "." if mark == "," else ",", *column.units - {unit}]
        if unit == "%" and 0 < column.largest_bare <= 1:
            misfits.append("%")  # Beside 0.25, 12% is 0.12.
        if count := column.total(misfits):
            first = column.first(misfits)
            stray = Stray(place=self.source.place(first.place), value=first.text[:200], count=count)
            return replace(_levels(name, column), stray=stray)
        verdict = Verdict(ColumnReading("number", replace(column.spelling, decimal=mark or ".", unit=unit)))
        if mark is None and column.total(["1,234", "1.234"]):
            return self._doubtful_mark(name, column, verdict)
        return verdict

    def _doubtful_mark(self, name: str, column: Evidence, verdict: Verdict) -> Verdict:
        """Semicolons are what spreadsheets write where the comma is the decimal mark, but not only there."""
        delimiter = self.source.read_as.delimiter
        commas_likely = delimiter == ";" or self.decimal == ","
        if not commas_likely and (delimiter == "," or self.decimal or not column.counts["1,234"]):
            return verdict
        doubt = f"{self._example(name, column, ['1,234', '1.234'])}, which may be in thousands or a fraction"
        if commas_likely:
            message = f"{doubt}. Say which with `decimal=.` or `decimal=,`."
            return replace(verdict, refusal=Refusal("ambiguous_decimal", message))
        message = f"{doubt}. It was read as thousands; for a fraction, set `decimal=,`."
        return replace(verdict, notice=Notice("ambiguous_decimal", message, (name,)))

    def _codes(self, name: str, column: Evidence) -> Verdict:
        if column.counts[WORD]:
            return _levels(name, column)
        why = "has too many digits to be stored exactly" if column.counts["long"] else "starts with a zero"
        example = self._example(name, column, ["long" if column.counts["long"] else "padded"])
        message = f"{example}, which {why}, so its values were kept as codes rather than numbers."
        spelling = replace(column.spelling, na=(*column.spelling.na, *sorted(column.markers)))
        return Verdict(ColumnReading("level", spelling), Notice("kept_as_codes", message, (name,)))

    def _dates(self, name: str, column: Evidence) -> Verdict:
        possible = [
            order
            for order, other in (("dmy", "mdy"), ("mdy", "dmy"))
            if not column.counts[other] and self.options.dates in (None, order)
        ]
        if len(possible) == 1 or (possible and not column.counts["either order"]):
            order: Order = "mdy" if possible == ["mdy"] and column.total(["mdy", "either order"]) else "dmy"
            return Verdict(ColumnReading("datetime", column.spelling, order))
        if possible:
            example = self._example(name, column, ["either order"])
            problem = "where the day or the month may come first. Say which with `dates=dmy` or `dates=mdy`"
        else:
            example = self._example(name, column, ["dmy" if self.options.dates == "mdy" else "mdy"])
            problem = "with the day and the month in another order than the rest. Write them all one way"
        notice = Notice("ambiguous_dates", f"{example}, {problem}. Until then it is text.", (name,))
        return Verdict(ColumnReading("level", column.spelling), notice, is_text=True)

    def _nearly_dates(self, name: str, column: Evidence) -> Verdict:
        kinds = [WORD, *CODES, *NUMBERS]
        message = (
            f"{self._example(name, column, kinds)} among its dates, so it was stored as text. "
            "Correct that value, or declare it missing with `na=`."
        )
        return Verdict(
            ColumnReading("level", column.spelling), Notice("nearly_dates", message, (name,)), is_text=True
        )

    def _example(self, name: str, column: Evidence, kinds: Sequence[str]) -> str:
        first = column.first(kinds)
        return f"Column {quoted(name)} has {quoted(first.text)} at {self.source.place(first.place)}"


def _truths(column: Evidence) -> set[str]:
    """The column's words, if each says yes or no."""
    if len(column.words) > 50 or any(parse_truth(word) is None for word in column.words):
        return set()
    return {word.casefold() for word in column.words}


def _is_boolean(column: Evidence) -> bool:
    """Yes and No alone stay a category, under their own names. True and false, or a mixture, do not."""
    words, numbers = _truths(column), column.total(NUMBERS)
    if not words or column.total(DATES) or numbers > column.counts["whole"] or column.largest_bare > 1:
        return False
    if words <= {"t", "f"}:
        return len(words) == 2 and not numbers
    if words & {"t", "f"} and words <= _LETTERS:
        return False
    return bool(words - _LETTERS or numbers or len({parse_truth(word) for word in words}) < len(words))


def _levels(name: str, column: Evidence) -> Verdict:
    spelling = column.spelling
    if len(_truths(column)) == 2:
        spelling = replace(spelling, na=(*spelling.na, *sorted(column.markers)))
    kept = {marker: count for marker, count in column.markers.items() if marker not in ("NA", *spelling.na)}
    merges = _case_merges({**column.words, **kept})
    if not merges:
        return Verdict(ColumnReading("level", spelling))
    examples = ", ".join(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in sorted(merges.items())[:3])
    message = f"Column {quoted(name)} has levels that were typed in several ways, and read alike: {examples}."
    return Verdict(ColumnReading("level", spelling, merges=merges), Notice("levels_merged", message, (name,)))


def _case_merges(words: Mapping[str, int]) -> dict[str, str]:
    """Each level's most frequent spelling, unless case tells the levels apart, as in AA, Aa and aa."""
    total = sum(words.values())
    if len(words) > MAX_LEVELS or len(words) > max(20, total / 2):
        return {}
    spellings = defaultdict(list)
    for word in sorted(words, key=lambda word: (-words[word], not word.istitle(), word)):
        spellings[fold(word)].append(word)
    merges = {rare: usual for usual, *others in spellings.values() for rare in others}
    are_codes = len(spellings) != 2 and all(len(word) <= 2 for word in words)
    return {} if are_codes and sum(words[rare] for rare in merges) > total / 5 else merges
