"""From a column's evidence to its conversion, with a word to the user wherever there was doubt."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from app.datasets.columns.conversion import Conversion
from app.datasets.columns.decimals import choose_mark
from app.datasets.columns.evidence import MAX_LEVELS, NEARLY_ALL, ColumnEvidence
from app.datasets.columns.kinds import CellForm
from app.datasets.formats.raw import RawTable, quoted
from app.datasets.schemas import ReadOptions, Stray
from models.errors import Notice, Refusal
from models.features.values import DateOrder, Mark, Spelling, fold, is_common_unit, parse_truth

FEW_LEVELS = 20  # A column with no more distinct values than this is a category, however few its rows.
_HIGHEST_GRADE = 20  # In a column that goes no higher, 2- is a grade between 2 and 3, and not minus two.
_MOST_SLIPS_SHARE = 0.2  # If more short codes differ only by letter case, it is meant, as in AA, Aa and aa.
_STRAY_CHARACTERS = 200  # This much of a stray value is enough to find it in the file.
_YES_AND_NO = {"t", "f", "y", "n", "yes", "no"}


@dataclass
class InferredColumn:
    position: int
    """The column's place among the file's columns."""
    name: str
    is_unnamed: bool
    """Whether the file has a header that passes over it."""
    evidence: ColumnEvidence
    table: RawTable
    conversion: Conversion = field(init=False)
    notice: Notice | None = None
    stray: Stray | None = None
    """The first cell that keeps a column with numbers in it from being read as numbers."""
    is_text: bool = False
    refusal: Refusal | None = None
    """This is raised only if it still stands when every row has been seen."""

    def infer(self, options: ReadOptions, file_mark: Mark | None) -> None:
        """Sets the conversion, and any notice, stray value or refusal."""
        evidence = self.evidence
        self.conversion = Conversion("number", evidence.spelling)
        if evidence.share(CellForm.DATES) > NEARLY_ALL:
            self._as_dates(options.dates)
        elif evidence.count(CellForm.CODES) and not evidence.count(CellForm.FRACTIONS):
            self._as_codes()
        elif _is_boolean(evidence):
            self.conversion = Conversion("boolean", evidence.spelling)
        elif evidence.count(CellForm.NUMBERS):
            self._as_numbers(options.decimal, file_mark)
        elif evidence.kinds or evidence.markers:  # A column of nothing but NA may be a few North Americans.
            self._as_category()

    def _as_numbers(self, given: Mark | None, file_mark: Mark | None) -> None:
        evidence = self.evidence
        unit = evidence.commonest_unit()
        mark, confidence = (given, "sure") if given else choose_mark(evidence, file_mark, self.table.read_as)
        may_be_grades = not unit and evidence.largest(CellForm.NUMBERS) <= _HIGHEST_GRADE
        if may_be_grades and evidence.count(CellForm.TRAILING_MINUS):
            self._as_category()
            self._warn("mixed_category", CellForm.TRAILING_MINUS, ", like a grade, so it is a category.")
        elif len(set(map(parse_truth, _truth_words(evidence)))) == 2:
            self._as_category()
            self._warn("mixed_category", CellForm.NUMBERS, " among its yes and no, so it is a category.")
        elif stray := self._first_stray(mark, unit):
            self._as_category()
            self.stray = stray
        else:
            self.conversion = Conversion("number", replace(evidence.spelling, decimal=mark, unit=unit))
            doubt = ", which may be in thousands or a fraction."
            if confidence == "likely":
                other = "." if mark == "," else ","
                remedy = f"It was read as thousands; for a fraction, set `decimal={other}`."
                self._warn("ambiguous_decimal", CellForm.AMBIGUOUS, f"{doubt} {remedy}")
            elif confidence == "unknown":
                remedy = "Say which with `decimal=.` or `decimal=,`."
                message = f"{self._example(CellForm.AMBIGUOUS)}{doubt} {remedy}"
                self.refusal = Refusal("ambiguous_decimal", message)

    def _first_stray(self, mark: Mark, unit: str) -> Stray | None:
        """Returns the first cell that is no number with this decimal mark and unit."""
        largest_bare = self.evidence.largest(CellForm.NUMBERS, "")
        units = {"", unit}
        if unit == "%" and (0 < largest_bare <= 1 or self.evidence.has_percentages):
            units = {""}  # Beside 0.25, 12% is 0.12.
        if unit and largest_bare and not is_common_unit(unit):
            units = {unit}  # Beside 900, 1.2 k is 1200.
        forms = CellForm.WORD | CellForm.DATES | (CellForm.POINT if mark == "," else CellForm.COMMA)
        kinds = self.evidence.kinds
        strays = [kinds[kind] for kind in kinds if kind.form in forms or kind.unit not in units]
        if not strays:
            return None
        place, text, *_ = min(strays)
        count = sum(totals.cells for totals in strays)
        return Stray(place=self.table.place(place), value=text[:_STRAY_CHARACTERS], count=count)

    def _as_codes(self) -> None:
        if self.evidence.count(CellForm.WORD):
            self._as_category()
            return
        self.conversion = Conversion("category", self._with_markers_missing())
        form = CellForm.LONG if self.evidence.count(CellForm.LONG) else CellForm.PADDED
        why = "is too long to store exactly" if form == CellForm.LONG else "starts with a zero"
        self._warn("kept_as_codes", form, f", which {why}, so its values were kept as codes.")

    def _as_dates(self, order: str | None) -> None:
        evidence = self.evidence
        may_be_dmy = order != "mdy" and not evidence.count(CellForm.MONTH_FIRST)
        may_be_mdy = order != "dmy" and not evidence.count(CellForm.DAY_FIRST)
        if evidence.count(~CellForm.DATES):
            doubt = " among its dates. Correct that value, or declare it missing with `na=`."
            self._warn("nearly_dates", ~CellForm.DATES, f"{doubt} Until then it is text.")
        elif may_be_dmy and may_be_mdy and evidence.count(CellForm.EITHER_FIRST):
            doubt = ", where the day or the month may come first. Say which with `dates=dmy` or `dates=mdy`."
            self._warn("ambiguous_dates", CellForm.EITHER_FIRST, f"{doubt} Until then it is text.")
        elif not (may_be_dmy or may_be_mdy):
            odd = CellForm.DAY_FIRST if order == "mdy" else CellForm.MONTH_FIRST
            doubt = ", with the day and the month in another order than the rest. Write them all one way."
            self._warn("ambiguous_dates", odd, f"{doubt} Until then it is text.")
        self.is_text = self.notice is not None
        if self.is_text:
            self.conversion = Conversion("category", evidence.spelling)
        else:
            known: DateOrder | None = None if may_be_dmy and may_be_mdy else "dmy" if may_be_dmy else "mdy"
            self.conversion = Conversion("datetime", replace(evidence.spelling, dates=known))

    def _with_markers_missing(self) -> Spelling:
        return Spelling(na=(*self.evidence.spelling.na, *sorted(self.evidence.markers)))

    def _as_category(self) -> None:
        is_yes_or_no = len(_truth_words(self.evidence)) == 2
        spelling = self._with_markers_missing() if is_yes_or_no else self.evidence.spelling
        markers = self.evidence.markers
        kept = {marker: count for marker, count in markers.items() if marker not in ("NA", *spelling.na)}
        merges = _case_merges({**self.evidence.words, **kept})
        self.conversion = Conversion("category", spelling, merges=merges)
        if pairs := [f"{quoted(rare)} as {quoted(usual)}" for rare, usual in sorted(merges.items())[:3]]:
            found = f"has levels that were typed in several ways, and read alike: {', '.join(pairs)}"
            self.notice = Notice("levels_merged", f"Column {quoted(self.name)} {found}.", (self.name,))

    def _warn(self, code: str, forms: CellForm, rest: str) -> None:
        self.notice = Notice(code, self._example(forms) + rest, (self.name,))

    def _example(self, forms: CellForm) -> str:
        place, text, *_ = min(self.evidence.select(forms))
        return f"Column {quoted(self.name)} has {quoted(text)} at {self.table.place(place)}"


def _truth_words(column: ColumnEvidence) -> set[str]:
    """Returns the column's words in lower case, if every one of them says yes or no."""
    if any(parse_truth(word) is None for word in column.words):
        return set()
    return {word.casefold() for word in column.words}


def _is_boolean(column: ColumnEvidence) -> bool:
    """Yes and No alone stay a category, under their own names. True and false, or a mixture, do not."""
    words = _truth_words(column)
    if not words or column.count(~(CellForm.WORD | CellForm.BIT)):
        return False
    has_bits = bool(column.count(CellForm.BIT))
    if words & {"t", "f"} and words <= _YES_AND_NO:  # F may as well be female, and N north.
        return words == {"t", "f"} and not has_bits
    has_synonyms = len(set(map(parse_truth, words))) < len(words)
    return bool(words - _YES_AND_NO) or has_bits or has_synonyms


def _case_merges(words: Mapping[str, int]) -> dict[str, str]:
    """Maps the rarer spellings of each level to its most frequent one. Free text is left as it is."""
    total = sum(words.values())
    if len(words) > MAX_LEVELS or len(words) > max(FEW_LEVELS, total / 2):
        return {}
    spellings = defaultdict(list)
    for word in sorted(words, key=lambda word: (-words[word], not word.istitle(), word)):
        spellings[fold(word)].append(word)
    merges = {rare: usual for usual, *others in spellings.values() for rare in others}
    are_codes = len(spellings) != 2 and all(len(word) <= 2 for word in words)
    return {} if are_codes and sum(words[rare] for rare in merges) > _MOST_SLIPS_SHARE * total else merges
