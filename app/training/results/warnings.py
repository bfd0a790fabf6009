"""These warnings tell the user what to beware of in a fit, in words that name columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.training.results.trained import Trained
from app.training.rows.table import Rows
from models.errors import Notice
from models.evaluation.leakage import dominant_input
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
    sample = trained.encoded.sample
    if diagnosis.separating:
        words = (
            "The classes can be told apart perfectly by {}, so weights grow without end and the fit did not "
            "converge. Use a penalty, or leave that out."
        )
        yield _about(encoder, diagnosis.separating, "separation", words)
    elif not fitted.converged:
        remedy = "or use another `learning_rate`" if spec.solver == "gradient_descent" else "or penalise more"
        message = (
            f"The fit had not converged after {fitted.iterations:,} iterations. Raise `max_iter`, {remedy}."
        )
        yield Notice("not_converged", message)
    if constant := [*diagnosis.constant, *_lone_levels(encoder)]:
        yield _about(encoder, constant, "constant", "The same in every training row, and so of no use: {}.")
    for group in diagnosis.collinear[:_MOST_COLLINEAR_GROUPS]:
        yield _collinear(encoder, group, spec)
    if (at := dominant_input(model, sample.cells, sample.rows.actual)) is not None:
        name = encoder.inputs[at].name
        message = (
            f"{name!r} decides nearly everything by itself. If it is a copy of the target, or is known only "
            "after the outcome, put it in `exclude`."
        )
        yield Notice("dominant_input", message, (name,))
    if model.classes:
        yield from _rare_classes(model, trained.split.training, targets)
    if model.class_weights:
        message = (
            "Class weights shift the probabilities: they suit the weighted mix of classes, "
            "not the real one. A rule with costs allows for that."
        )
        yield Notice("reweighted_probabilities", message, targets)


def _collinear(encoder: Encoder, group: Sequence[int], spec: Specification) -> Notice:
    if len({factor.input for at in group for factor in encoder.terms[at]}) == 1 and encoder.products:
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
    names = dict.fromkeys(encoder.inputs[factor.input].name for at in terms for factor in encoder.terms[at])
    return Notice(code, words.format(listing([encoder.names[at] for at in terms])), tuple(names))


def _lone_levels(encoder: Encoder) -> Iterator[int]:
    """A category with only one level is constant. The result is the positions of such terms."""
    at = len(encoder.dense_terms)
    for count in encoder.level_counts:
        if count == 1:
            yield at
        at += count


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
