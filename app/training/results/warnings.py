"""These warnings tell the user what to beware of in a fit, in words that name columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.training.results.trained import Trained
from app.training.rows.table import Rows
from models.errors import Notice
from models.evaluation.leakage import dominant_input, inputs_that_add_up
from models.features.encoder import Encoder
from models.fitting.specification import Specification
from models.kinds import Target
from models.model import Model
from models.wording import listing

_RARE_ROWS = 10
_RARE_SHARE = 1 / 4
"""A rare class is below both this many rows and this share of the commonest, so small tables are spared."""
_MOST_COLLINEAR_GROUPS = 10
"""A wide table may have thousands of collinear groups, which would bury the other warnings."""


def fit_warnings(trained: Trained) -> Iterator[Notice]:
    model = trained.model
    encoder = model.encoder
    spec = trained.plan.spec
    targets = trained.plan.targets
    fitted = trained.fitted
    diagnosis = fitted.diagnosis
    sample = trained.sample
    if diagnosis.separating:
        told = "The classes" if model.classes else "Some rows whose target is 0"
        words = (
            f"{told} can be told apart perfectly by {{}}, so weights grow without end and the fit did not "
            "converge. Use a penalty, or leave that out."
        )
        yield _about(encoder, diagnosis.separating, "separation", words)
    elif diagnosis.is_imprecise:
        message = (
            "Some numbers lie so far from 0, beside their spread, that a fit without an intercept has too "
            "few digits. Fit an intercept, or subtract a typical value from each."
        )
        yield Notice("not_converged", message)
    elif not fitted.converged:
        remedy = "or use another `learning_rate`" if spec.solver == "gradient_descent" else "or penalise more"
        message = (
            f"The fit had not converged after {fitted.iterations:,} iterations. Raise `max_iter`, {remedy}."
        )
        yield Notice("not_converged", message)
    if constant := [*diagnosis.constant, *_lone_terms(encoder)]:
        yield _about(encoder, constant, "constant", "The same in every training row, and so of no use: {}.")
    # Columns are often missing together, which harms nothing and has no remedy.
    gaps = range(len(encoder.dense_terms) - len(encoder.gaps), len(encoder.dense_terms))
    groups = [group for group in diagnosis.collinear if not all(term in gaps for term in group)]
    for group in groups[:_MOST_COLLINEAR_GROUPS]:
        yield _collinear(encoder, group, spec)
    if (at := dominant_input(model, sample.reading, sample.rows.actual)) is not None:
        name = encoder.inputs[at].name
        message = (
            f"{name!r} decides nearly everything by itself. If it is a copy of the target, or is known only "
            "after the outcome, put it in `exclude`."
        )
        yield Notice("dominant_input", message, (name,))
    elif not model.classes and (parts := inputs_that_add_up(model, sample.reading.cells, sample.rows.actual)):
        names = tuple(encoder.inputs[at].name for at in parts)
        message = (
            f"{targets[0]!r} follows exactly from {listing(names)}, which suggests leakage. If they "
            "are parts of the target, or are known only after the outcome, put them in `exclude`."
        )
        yield Notice("leakage", message, names)
    if model.classes:
        yield from _rare_classes(model, trained.split.training, targets)
    if model.class_weights:
        message = (
            "Class weights shift the probabilities: they suit the weighted mix of classes, "
            "not the real one. A rule with costs allows for that."
        )
        yield Notice("reweighted_probabilities", message, targets)


def _collinear(encoder: Encoder, group: Sequence[int], spec: Specification) -> Notice:
    if len(_inputs_of(encoder, group)) == 1 and encoder.products:
        words = (
            "The powers {} are nearly collinear. Subtract a typical value from the column, so that it lies "
            "around 0, or lower the `degree`."
        )
    elif not spec.penalised:
        words = "{} are collinear, or nearly, so their own weights mean little. Leave one out, or penalise."
    else:
        words = (
            "{} are collinear, or nearly, so the penalty decides how they share their weight. Leave one out."
        )
    return _about(encoder, group, "collinear", words)


def _about(encoder: Encoder, terms: Sequence[int], code: str, words: str) -> Notice:
    """The terms' names take the place of {} in the words."""
    return Notice(
        code, words.format(listing([encoder.names[at] for at in terms])), _inputs_of(encoder, terms)
    )


def _inputs_of(encoder: Encoder, terms: Sequence[int]) -> tuple[str, ...]:
    components = (encoder.components[encoder.component_of_term[term]] for term in terms)
    return tuple(dict.fromkeys(encoder.inputs[at].name for inputs in components for at in inputs))


def _lone_terms(encoder: Encoder) -> list[int]:
    """A category of one level is constant, and so is a curve of one knot."""
    sizes = np.bincount(encoder.component_of_term)
    is_lone = sizes[encoder.component_of_term] == 1
    return [term for term in np.flatnonzero(is_lone).tolist() if term >= len(encoder.dense_terms)]


def _rare_classes(model: Model, training: Rows, targets: tuple[str, ...]) -> Iterator[Notice]:
    if model.traits.target is Target.MULTILABEL:
        counts = training.actual.sum(axis=0)
        usual = len(training)
    else:
        counts = np.bincount(np.asarray(training.actual, np.int16))
        usual = counts.max()
    rare = [
        f"{label!r} ({count})"
        for label, count in zip(model.classes, counts.tolist(), strict=True)
        if count == 1 or count < min(_RARE_ROWS, usual * _RARE_SHARE)
    ]
    if rare:
        message = (
            f"Classes with very few training rows: {', '.join(rare)}. Look for misspellings, or add rows."
        )
        yield Notice("rare_class", message, targets)
