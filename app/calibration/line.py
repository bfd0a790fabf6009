"""Platt scaling regresses the outcomes on a model's score, which gives a line: a slope and an intercept."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from models.decisions.rules import FEWEST_ROWS
from models.errors import Refusal
from models.evaluation.splits import at_random
from models.families.base import Family
from models.fitting.data.blocks import Block, InMemory
from models.fitting.fit import fit
from models.fitting.specification import Specification
from models.model import Model

FOLDS = 5
"""This is as many as a training job has by default."""


@dataclass(frozen=True)
class ScoredRows:
    """Each of the [rows] has a model's score, its class (1 is positive) and a weight above 0."""

    scores: Floats
    actual: Integers
    weights: Floats

    def take(self, rows: Integers) -> "ScoredRows":
        return ScoredRows(self.scores[rows], self.actual[rows], self.weights[rows])

    @property
    def is_separated(self) -> bool:
        """Some score divides the classes perfectly, so the likelihood has no maximum."""
        negative = self.scores[self.actual == 0]
        positive = self.scores[self.actual == 1]
        return bool(negative.max() <= positive.min() or positive.max() <= negative.min())


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept

    def applied_to(self, model: Model) -> Model:
        """The outcomes were not weighted by class, so the new model's probabilities suit the real mix."""
        intercept = tuple(self(np.array(model.intercept)).tolist())
        return replace(model, weights=self.slope * model.weights, intercept=intercept, class_weights=())


def with_one_score(model: Model) -> Model:
    """An imported softmax may have a score for each of its two classes. Their difference is the log odds."""
    if len(model.intercept) == 1:
        return model
    negative, positive = model.intercept
    return replace(model, weights=np.diff(model.weights, axis=0), intercept=(positive - negative,))


def calibration_line(rows: ScoredRows, model: Model) -> Line:
    """The line is fitted under the model's own link, and is refused if it could not be trusted."""
    counts = np.bincount(rows.actual, minlength=2).tolist()
    found = f"{counts[0]:,} of {model.classes[0]!r} and {counts[1]:,} of {model.classes[1]!r}"
    if min(counts) < FEWEST_ROWS:
        raise Refusal(
            "one_class" if min(counts) == 0 else "too_few_rows",
            f"Calibration needs at least {FEWEST_ROWS} rows of each class, and there are {found}.",
        )
    line = _fit_line(rows, model.family)
    if not line.slope > 0:
        raise Refusal(
            "slope_not_positive",
            f"In these rows a higher score does not make {model.classes[1]!r} more likely: the slope is "
            f"{line.slope:.3g}. Check that the outcomes are the right way round, or train a new model.",
        )
    return line


def out_of_fold_scores(rows: ScoredRows, family: Family) -> Floats:
    """Each fold is fitted by itself, as leaving one out may separate classes that otherwise overlap."""
    folds = at_random(rows.actual, test_size=0, folds=FOLDS, seed=0)
    scores = np.empty_like(rows.scores)
    for fold in range(FOLDS):
        held_out = folds == fold
        line = _fit_line(rows.take(np.flatnonzero(~held_out)), family)
        scores[held_out] = line(rows.scores[held_out])
    return scores


def _fit_line(rows: ScoredRows, family: Family) -> Line:
    if rows.is_separated:
        rows = _smoothed(rows)
    no_categories = np.empty((len(rows.scores), 0), np.int32)
    block = Block(rows.scores[:, None], no_categories, rows.actual, rows.weights)
    intercept, slope = fit(InMemory([block]), Specification(family)).estimates[:, 0].tolist()
    return Line(slope, intercept)


def _smoothed(rows: ScoredRows) -> ScoredRows:
    """As in Platt's method, a row of a class of n rows gives 1 / (n + 2) of its weight to the other class."""
    given = rows.weights / (np.bincount(rows.actual)[rows.actual] + 2)
    return ScoredRows(
        np.concatenate([rows.scores, rows.scores]),
        np.concatenate([rows.actual, 1 - rows.actual]),
        np.concatenate([rows.weights - given, given]),
    )
