"""A problem is what solvers are given. It has a subproblem for each label and each fold held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.errors import Refusal
from models.families.base import Family
from models.fitting.data.chunks import Chunk
from models.fitting.data.moments import FoldMoments, Moments, training_moments
from models.fitting.data.passes import TrainingData
from models.fitting.penalties import ColumnPenalty
from models.fitting.specification import Specification
from models.fitting.standardisation import Standardisation, scale_of

NO_FOLD = -1
"""The fit on all rows holds out this fold."""

_SAMPLED_FROM_ROWS = 50_000  # On fewer rows, drawing a sample costs more than it saves.
_SAMPLE_SHARE = 0.05  # A whole fit to this share of the rows costs less than one pass.
_FEWEST_SAMPLE_ROWS = 10_000
_MOST_SAMPLE_CELLS = 5_000_000  # The sample is held in memory even when the table is not.


@dataclass(frozen=True)
class Subproblem:
    spec: Specification
    label: int
    fold: int
    rows: int
    weight: float
    held_out_weight: float
    """The total weights of the rows fitted and of those held out include class weights."""
    scored_classes: Flags
    """Held-out rows of these [classes] count. A class that a softmax never saw cannot judge its penalty."""
    free: Flags
    """These entries of θ may move."""
    null_theta: Floats
    """The null model has an intercept and any offset. Entries that are not free keep their values in it."""
    units: Floats
    """θ times these [width] units is the weight under this fold's own scaler, and 0 for the intercept."""
    mean_squares: Floats
    """Each standardised column has this mean square. A level's is its share of the sample weight."""

    @property
    def first_level(self) -> int:
        return len(self.units) - sum(self.spec.levels)

    @property
    def first_sparse(self) -> int:
        return len(self.units) - self.spec.sparse_columns

    @property
    def pinned_levels(self) -> Integers:
        """These levels separate the classes, and are held at a large weight. They count as a result's do."""
        return self.first_level - 1 + np.flatnonzero(self.null_theta[:, self.first_level :].any(axis=0))

    def row_weights(self, chunk: Chunk) -> Floats:
        return np.where(self.spec.learns_from(self.fold, chunk.folds), chunk.weights[self.label], 0.0)

    def as_thetas(self, vectors: Floats) -> Floats:
        """The [k, free entries] vectors become [k, outputs, width], with zeros in the other entries."""
        thetas = np.zeros((len(vectors), *self.free.shape))
        thetas[:, self.free] = vectors
        return thetas

    def with_unseen_levels(self, theta: Floats) -> Floats:
        """As in serving, a level that the fit never saw scores as the average level of its category."""
        shares = self.mean_squares[self.first_level :]
        if shares.all():
            return theta
        filled: Floats = theta.copy()
        levels = filled[..., self.first_level :]
        averages = np.add.reduceat(levels * shares, self.spec.category_starts, axis=-1)
        np.copyto(levels, averages.repeat(self.spec.levels, axis=-1), where=shares == 0)
        return filled


@dataclass(frozen=True)
class FitProblem:
    spec: Specification
    standardisation: Standardisation
    data: TrainingData
    """The data are standardised, and have their class weights applied."""
    moments: Moments
    class_weights: Floats | None
    """The table of class weights is [labels, classes]."""
    subproblems: tuple[Subproblem, ...]
    """Each label has its fit on all rows first, and then its fit without each fold."""

    @classmethod
    def of(cls, raw: TrainingData, folds: FoldMoments) -> "FitProblem":
        spec = raw.spec
        folds = [fold and fold.without_products() for fold in folds]
        moments = training_moments(spec, folds, NO_FOLD)
        standardisation = Standardisation.of(moments, spec)
        class_weights = _class_weights(spec, moments.class_totals)
        factors = np.ones_like(moments.class_totals) if class_weights is None else class_weights
        has_one_class = np.count_nonzero(moments.class_totals * factors) < 2
        if spec.family.classes and spec.family.labels == 1 and has_one_class:
            message = "Only one class has training rows with any weight. Add rows of another."
            raise Refusal("one_class", message)
        by_fold = [
            _subproblems(spec, standardisation, folds, factors, fold) for fold in range(NO_FOLD, spec.folds)
        ]
        subproblems = tuple(each for label in zip(*by_fold, strict=True) for each in label)
        data = raw.transformed(partial(_prepare, standardisation, class_weights))
        if spec.offset is not None:
            subproblems = _with_offset(data, standardisation, 1 + spec.offset, subproblems)
        return cls(spec, standardisation, data, moments, class_weights, subproblems)

    @property
    def full_fits(self) -> tuple[Subproblem, ...]:
        """These are each label's subproblem on all rows."""
        return self.subproblems[:: self.spec.folds + 1]

    @cached_property
    def free_columns(self) -> Integers:
        """A fit on all rows may use these columns of θ."""
        return np.flatnonzero(np.any([each.free for each in self.full_fits], axis=(0, 1)))

    @property
    def score_scale(self) -> float:
        """A typical score has this size: the target's own in least squares, and 1 behind any link."""
        return float(self.moments.deviation[-1] or 1.0) if self.spec.family.constant_hessian else 1.0

    @cached_property
    def uncentred_offset(self) -> float:
        """Without an intercept, two terms lie this many deviations from 0, and so are nearly parallel."""
        if self.spec.fit_intercept:
            return 0.0
        means = np.abs(self.moments.mean[self.standardisation.dense])
        deviations = self.moments.deviation[self.standardisation.dense]
        offsets = means[deviations > 0] / deviations[deviations > 0]
        has_constant = means[deviations == 0].any()
        return float(np.sort(np.append(offsets, [0.0, 0.0]))[-1 if has_constant else -2])

    @property
    def sample_rows(self) -> int:
        return sample_rows(self.moments.rows, self.standardisation.terms + self.spec.sparse_entries)

    @cached_property
    def sample(self) -> TrainingData:
        """A sample in memory serves a pilot fit and a look for collinearity. A small table is its own."""
        share = self.sample_rows / self.moments.rows
        return replace(self.data, in_memory=[self.data.collect(share)]) if share < 1 else self.data

    def to_lambda(self, strength: float, label: int = 0) -> float:
        """λ comes from the weight of all rows, so that the folds are shrunk as the final fit is."""
        return self.spec.penalty.to_lambda(strength, self.full_fits[label].weight)

    def penalty(self, subproblem: Subproblem, strength: float) -> ColumnPenalty:
        return self.spec.penalty.by_column(self.to_lambda(strength, subproblem.label), subproblem.units)


def sample_rows(rows: int, inputs: int) -> int:
    if rows < _SAMPLED_FROM_ROWS:
        return rows
    return max(min(int(_SAMPLE_SHARE * rows), _MOST_SAMPLE_CELLS // (1 + inputs)), _FEWEST_SAMPLE_ROWS)


def _prepare(standardisation: Standardisation, class_weights: Floats | None, chunk: Chunk) -> Chunk:
    if class_weights is not None:
        factors = np.take_along_axis(class_weights, chunk.target.astype(np.intp), axis=1)
        chunk = replace(chunk, weights=chunk.weights * factors)
    return standardisation.apply(chunk)


def _class_weights(spec: Specification, totals: Floats) -> Floats | None:
    if spec.class_weights is None:
        return None
    if spec.class_weights == "balanced":
        even = totals.sum(axis=1, keepdims=True) / np.count_nonzero(totals, axis=1, keepdims=True)
        return np.asarray(np.divide(even, totals, out=np.ones_like(totals), where=totals > 0))
    return spec.family.class_weight_table(np.array(spec.class_weights, dtype=float))


def _subproblems(
    spec: Specification, standard: Standardisation, folds: FoldMoments, class_weights: Floats, fold: int
) -> Iterator[Subproblem]:
    """Each label has one subproblem that holds out this fold."""
    family = spec.family
    moments = training_moments(spec, folds, fold)
    held_out = None if fold == NO_FOLD else folds[fold]
    units = scale_of(moments, spec, standard.terms) / standard.spread
    units[0] = 0.0
    mean_squares = moments.mean_squares(standard.centre) / standard.spread**2
    free_columns = _free_columns(spec, standard, moments)
    for label, totals in enumerate(moments.class_totals * class_weights):
        weight = float(totals.sum()) or 1.0
        free = _free_outputs(spec, totals)[:, None] & free_columns
        null_theta = np.zeros(free.shape)
        if spec.fit_intercept:
            mean = totals / weight if family.classes else moments.mean[-1:] - standard.target_centre
            null_theta[:, 0] = family.null_scores(mean)
        if family.coupled_outputs and not spec.penalised:
            null_theta -= null_theta[spec.reference_class]
        scored = (totals > 0) | (not family.coupled_outputs)
        held_out_weight = held_out.class_totals[label] @ (class_weights[label] * scored) if held_out else 0
        yield Subproblem(
            spec=spec,
            label=label,
            fold=fold,
            rows=moments.rows,
            weight=weight,
            held_out_weight=float(held_out_weight),
            scored_classes=scored,
            free=free,
            null_theta=null_theta,
            units=units,
            mean_squares=mean_squares,
        )


def _with_offset(
    data: TrainingData, standard: Standardisation, column: int, subproblems: Sequence[Subproblem]
) -> tuple[Subproblem, ...]:
    """The null model of a log link is then the best rate, which one pass finds."""
    null_theta = np.zeros_like(subproblems[0].null_theta)
    null_theta[0, column] = standard.spread[column]
    if data.spec.fit_intercept:
        observed, expected = data.total(partial(_observed_and_expected, data.spec.family, null_theta))
        null_theta[:, 0] = data.spec.family.null_scores(np.array([observed / expected]))
    return tuple(replace(each, null_theta=null_theta) for each in subproblems)


def _observed_and_expected(family: Family, theta: Floats, chunk: Chunk) -> Floats:
    """Each row's ratio of target to mean counts by the row's information."""
    scores = chunk.design.scores(theta)
    information = family.information(scores[None], chunk.target).hessian[0, 0] * chunk.weights[0]
    return np.array([information @ (chunk.target[0] / family.predict(scores.T)), information.sum()])


def _free_columns(spec: Specification, standard: Standardisation, moments: Moments) -> Flags:
    free = moments.first[:-1] > 0  # A sparse column is free if it has rows.
    free[0] = spec.fit_intercept
    free[standard.dense] = moments.deviation[standard.dense] > 0
    if not spec.fit_intercept:  # A constant term, or a category with all its levels, then stands in for one.
        free[standard.dense] |= moments.mean[standard.dense] != 0
    if not spec.penalised:
        of_basis = np.array(spec.reference_basis_terms, int)
        references = 1 + standard.terms + np.append(spec.basis_terms + spec.reference_places, of_basis)
        free[references if spec.fit_intercept else references[1:]] = False
    if spec.offset is not None:
        free[1 + spec.offset] = False
    return free


def _free_outputs(spec: Specification, class_totals: Floats) -> Flags:
    """With an intercept, a class that has no rows is held at a score so low that it is never predicted."""
    present = (class_totals > 0) | (not spec.fit_intercept)
    if not spec.family.coupled_outputs:
        return np.array([present.all()])
    if present.sum() < 2:
        return np.zeros_like(present)
    if not spec.penalised:
        present[spec.reference_class if present[spec.reference_class] else present.argmax()] = False
    return present
