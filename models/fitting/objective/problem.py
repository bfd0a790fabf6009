"""What the solvers are given and what they give back: one fit for each label and each fold left out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.errors import Refusal
from models.fitting.objective.frame import Frame, scale_of
from models.fitting.objective.losses import Loss, loss_of
from models.fitting.rows.moments import Moments, Survey
from models.fitting.rows.passes import NO_FOLD, Chunk, Rows
from models.fitting.sizing import trial_rows
from models.fitting.specification import Specification


@dataclass(frozen=True)
class Split:
    fold: int
    learns_from: Flags
    """For each fold."""
    label: int
    rows: int
    weight: float
    held_weight: float
    """Total weights of the rows fitted and of those held out, class weights included."""
    judged: Flags
    """The classes whose held-out rows count. What a softmax never saw says nothing of its penalty."""
    free: Flags
    """Which cells of θ may move."""
    start: Floats
    """Where θ starts, and where its other cells stay."""
    null_loss: float
    """A classifier's mean loss with an intercept alone."""
    units: Floats
    """[1 + columns]: θ times this is the weight under this split's own scaler, and 0 for the intercept."""

    squares: Floats
    """Each column's mean square, in the frame's coordinates. A level's is its share of the sample weight."""
    levels: tuple[int, ...]

    @property
    def head(self) -> int:
        """How many columns of θ come before the levels."""
        return len(self.squares) - sum(self.levels)

    @property
    def pinned(self) -> Integers:
        """The levels, counted as a result's columns are, that are held where they make a class certain."""
        return np.flatnonzero(self.start[:, 1:].any(axis=0))

    def weights(self, chunk: Chunk) -> Floats:
        return np.where(self.learns_from[chunk.folds], chunk.weights[self.label], 0.0)

    def with_unseen_levels(self, theta: Floats) -> Floats:
        """For scoring held-out rows: as in serving, a level that the fit never saw is an average one."""
        shares = self.squares[self.head :]
        if shares.all():
            return theta
        scored: Floats = theta.copy()
        own = scored[..., self.head :]
        averages = np.add.reduceat(own * shares, np.cumsum((0, *self.levels[:-1])), axis=-1)
        np.copyto(own, averages.repeat(self.levels, axis=-1), where=shares == 0)
        return scored


@dataclass(frozen=True)
class Solution:
    theta: Floats
    held_loss: float
    """The weighted sum over the rows held out."""
    converged: bool = True
    history: tuple[float, ...] = ()
    escape: Floats | None = None
    """The direction in which θ was growing without end."""
    remainder: Floats | None = None
    """What refinement found beyond θ's last digit."""


@dataclass(frozen=True)
class Problem:
    spec: Specification
    loss: Loss
    frame: Frame
    rows: Rows
    """In the frame's coordinates, with class weights applied."""
    moments: Moments
    class_weights: Floats | None
    splits: tuple[Split, ...]
    """Label by label: all rows first, then each fold left out."""

    @classmethod
    def of(cls, rows: Rows, survey: Survey) -> "Problem":
        spec, loss, survey = rows.spec, loss_of(rows.spec), survey.squares_only()
        moments = survey.without(NO_FOLD)
        frame, class_weights = Frame.of(moments, spec), _class_weights(spec, moments.classes)
        factors = np.ones_like(moments.classes) if class_weights is None else class_weights
        if spec.family in ("binary", "softmax") and np.count_nonzero(moments.classes * factors) < 2:
            raise Refusal(
                "one_class", "Only one class has training rows with any weight. Add rows of another."
            )
        by_fold = [_splits(spec, loss, frame, survey, factors, fold) for fold in range(NO_FOLD, spec.folds)]
        splits = tuple(split for label in zip(*by_fold, strict=True) for split in label)
        placed = replace(rows, adjust=partial(frame.place, class_weights))
        return cls(spec, loss, frame, placed, moments, class_weights, splits)

    @property
    def trial_size(self) -> int:
        return trial_rows(self.moments.rows, self.frame.terms + len(self.spec.levels))

    @cached_property
    def trial(self) -> Rows:
        """A sample of the rows; all of them, if they are few."""
        share = self.trial_size / self.moments.rows
        return self.rows.only(self.rows.gathered(share)) if share < 1 else self.rows

    @property
    def size(self) -> int:
        """How many cells a θ has."""
        return self.splits[0].start.size

    @property
    def unit(self) -> float:
        """The size of a typical score."""
        return float(self.moments.deviation[-1] or 1.0) if self.spec.family == "squared" else 1.0

    @property
    def columns(self) -> Integers:
        """The columns of θ that a fit on all rows may use."""
        return np.flatnonzero(np.any([split.free for split in self.whole], axis=(0, 1)))

    @property
    def whole(self) -> tuple[Split, ...]:
        """Each label's fit on all rows."""
        return self.splits[:: self.spec.folds + 1]


def reference_columns(spec: Specification, terms: int) -> Integers:
    return np.asarray(1 + terms + np.cumsum((0, *spec.levels[:-1])) + np.array(spec.reference_levels or 0))


def _class_weights(spec: Specification, totals: Floats) -> Floats | None:
    if spec.class_weights is None or spec.family == "squared":
        return None
    if spec.class_weights == "balanced":
        even = totals.sum(axis=1, keepdims=True) / np.count_nonzero(totals, axis=1, keepdims=True)
        return np.asarray(np.divide(even, totals, out=np.ones_like(totals), where=totals > 0))
    given = np.array(spec.class_weights, dtype=float)
    return np.column_stack((np.ones_like(given), given)) if spec.family == "multilabel" else given[None]


def _splits(
    spec: Specification, loss: Loss, frame: Frame, survey: Survey, factors: Floats, fold: int
) -> list[Split]:
    moments, held = survey.without(fold), None if fold == NO_FOLD else survey.folds[fold]
    units = scale_of(moments, spec, frame.terms) / frame.spread
    units[0] = 0.0
    columns = _free_columns(spec, frame, moments)
    used = spec.learns_from(fold, np.arange(len(survey.folds)))
    squares = (moments.deviation[:-1] ** 2 + (moments.mean[:-1] - frame.centre) ** 2) / frame.spread**2
    splits = []
    for label, classes in enumerate(moments.classes * factors):
        weight = float(classes.sum()) or 1.0
        free = _free_outputs(spec, classes)[:, None] & columns
        start = np.zeros(free.shape)
        if spec.fit_intercept:
            start[:, 0] = loss.null_scores(classes / weight)
        if spec.family == "softmax" and not spec.penalised:
            start -= start[spec.reference_class]
        each_class = (
            np.repeat(start[None, :, :1], len(classes), axis=2),
            np.arange(len(classes), dtype=float)[None],
        )
        null_loss = float(loss.at(*each_class)[0][0] @ classes) / weight
        judged = (classes > 0) | (spec.family != "softmax")
        held_weight = float(held.classes[label] @ (factors[label] * judged)) if held else 0.0
        splits.append(
            Split(
                fold,
                used,
                label,
                moments.rows,
                weight,
                held_weight,
                judged,
                free,
                start,
                null_loss,
                units,
                squares,
                spec.levels,
            )
        )
    return splits


def _free_columns(spec: Specification, frame: Frame, moments: Moments) -> Flags:
    free = moments.first[:-1] > 0  # The levels that have rows.
    free[0] = spec.fit_intercept
    free[frame.dense] = moments.deviation[frame.dense] > 0
    if not spec.fit_intercept:  # A constant term, or a category with all its levels, then stands in for one.
        free[frame.dense] |= moments.mean[frame.dense] != 0
    if not spec.penalised and spec.levels:
        references = reference_columns(spec, frame.terms)
        free[references if spec.fit_intercept else references[1:]] = False
    return free


def _free_outputs(spec: Specification, classes: Floats) -> Flags:
    """With an intercept, a class that has no rows is held at a score so low that it is never predicted."""
    present = (classes > 0) | (not spec.fit_intercept)
    if spec.family != "softmax":
        return np.array([present.all()])
    if present.sum() < 2:
        return np.zeros_like(present)
    if not spec.penalised:
        present[spec.reference_class if present[spec.reference_class] else present.argmax()] = False
    return present
