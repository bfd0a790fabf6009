"""A text has a term for each token of a vocabulary, whose value is the token's TF-IDF."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from models.arrays import Floats, Integers, SparseRows
from models.errors import Refusal
from models.features.base import UNREADABLE, CellReader, DriftBins, FaultCode, Feature
from models.features.columns import Column, as_list
from models.features.number import Number, decile_bins
from models.features.values import Spelling, read_level
from models.features.words import tokens
from models.validation import require, require_names

USUAL_TOKENS = 200
"""Estimates of memory take a text to have this many tokens, as a long paragraph has."""
_FEWEST_TEXTS = 2
"""A token that only one training text has could do no more than recall that text."""
_SHOWN_TOKENS = 100
"""A report shows this many tokens, as a vocabulary is too long to read."""
_LARGEST_IDF = 100.0
"""No table has rows enough to give a larger one."""


@dataclass(frozen=True)
class Text(Feature[int]):
    name: str
    type: Literal["text"] = "text"
    had_missing: bool = True
    """An empty text is an ordinary one, which has no tokens."""
    spelling: Spelling = Spelling()
    most_tokens: int = 0
    """The vocabulary may have this many tokens, and takes the commonest."""
    vocabulary: tuple[str, ...] = ()
    idf: tuple[float, ...] = ()
    """Each token has an inverse document frequency, smoothed as in scikit-learn."""
    cuts: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    """Drift is judged on the texts' lengths, which have these bins."""

    def summarise(self, column: Column, weights: Floats | None) -> int:
        """All is learnt from the sample, because the tokens of a large table would not fit in memory."""
        return 0

    def learn(self, summary: int, sample: Column, sample_weights: Floats | None) -> Self:
        values = as_list(sample)
        texts_with: Counter[str] = Counter()
        for value in values:
            texts_with.update(set(self._tokens(value)))
        common = sorted((-count, token) for token, count in texts_with.items() if count >= _FEWEST_TEXTS)
        vocabulary = tuple(sorted(token for _, token in common[: self.most_tokens]))
        idf = tuple(1 + math.log((1 + len(values)) / (1 + texts_with[token])) for token in vocabulary)
        cuts, shares = decile_bins(self.read_column(sample), sample_weights)
        return replace(self, vocabulary=vocabulary, idf=idf, cuts=cuts, shares=shares)

    def tf_idf(self, values: Sequence[object]) -> SparseRows:
        """A token that occurs k times counts 1 + log k, and each row is then scaled to a length of 1."""
        places: list[int | None] = []
        starts = [0]
        counts: list[int] = []
        for value in values:
            found = Counter(map(self._places.get, self._tokens(value)))
            found.pop(None, None)
            places += found
            counts += found.values()
            starts.append(len(places))
        columns = np.array(places, np.int32)
        weights = (1 + np.log(counts)) * self._idf.take(columns)
        rows = np.arange(len(values)).repeat(np.diff(starts))
        weights /= np.sqrt(np.bincount(rows, weights**2)).take(rows)
        return SparseRows(weights, columns, np.array(starts, np.int32))

    def _tokens(self, value: object) -> list[str]:
        text = None if isinstance(value, list | dict) else read_level(value, self.spelling)
        return [] if text is None else tokens(text)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {token: at for at, token in enumerate(self.vocabulary)}

    @cached_property
    def _idf(self) -> Floats:
        return np.array(self.idf)

    @property
    def reading_rules(self) -> Hashable:
        """No other feature's cells can stand in for these, as a cell does not hold the text."""
        return object()

    def cell_reader(self) -> CellReader:
        def cell(value: Any) -> float:
            try:
                text = read_level(value, self.spelling)
            except ValueError:
                return UNREADABLE
            return math.nan if text is None else len(text)

        return cell

    @property
    def fill(self) -> float:
        return 0.0

    def describe_fault(self, code: FaultCode, value: object) -> str:
        return "which is not a text."

    def drift_bins(self) -> DriftBins:
        return self._lengths.drift_bins()

    @property
    def _lengths(self) -> Number:
        return Number(self.name, spelling=self.spelling, cuts=self.cuts, shares=self.shares)

    def validate(self) -> None:
        self._lengths.validate()
        require_names(f"token of {self.name!r}", self.vocabulary)
        valid = len(self.idf) == len(self.vocabulary) and all(1 <= each <= _LARGEST_IDF for each in self.idf)
        require(valid, f"Each token of {self.name!r} needs an `idf` from 1 to {_LARGEST_IDF:g}.")

    def cell_sql(self, column: str, impute: bool) -> str:
        detail = f"{self.name!r} is free text, which SQL cannot cut into words. Train a model without it."
        raise Refusal("text_in_sql", detail)


def strongest_tokens(weights: Floats) -> Integers:
    """The result has the places of the tokens that a report shows, from the largest weight down."""
    return np.argsort(-np.abs(weights), kind="stable")[:_SHOWN_TOKENS]
