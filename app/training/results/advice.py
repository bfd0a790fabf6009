"""These warnings say that a model is of no use, or name a request that would make a better one."""

import re
from collections.abc import Iterator

import numpy as np

from app.registry.schemas import MetricsBySubset
from app.training.planning.columns import Columns
from app.training.results.trained import Trained
from models.errors import Notice
from models.evaluation.bends import bent_inputs
from models.evaluation.metrics import ClassMetrics
from models.evaluation.skill import shows_skill
from models.kinds import Target
from models.wording import listing

_EXAMINED_CELLS = 200_000
_EXAMINED_ROWS = (200, 5000)
"""The sample's rows are examined up to this many cells, which costs little beside the smallest job."""
_NEGATIVE_SHARE = 0.01
_LOW_RECALL = 0.1
"""Past this share of impossible predictions, or under this recall, users would notice the model failing."""
_SMALL_WEIGHT = 0.1
"""Weights that average less than this were probably scaled to a total, rather than counted."""
_is_code_name = re.compile(r"(?<![a-z])(zip|post(al)?.?code|plz|zip.?code)(?![a-z])", re.IGNORECASE).search


def advice(trained: Trained, metrics: MetricsBySubset) -> Iterator[Notice]:
    plan = trained.plan
    held_out = [each for each in (metrics.cv, metrics.test) if each]
    skill = {shows_skill(each, is_cross_validated=each is metrics.cv) for each in held_out} - {None}
    if skill == {False}:
        message = (
            "On rows that it did not train on, the model does no better than chance could. Check that the "
            "outcomes belong to their rows, and add rows or inputs."
        )
        yield Notice("no_skill", message, plan.targets)
    elif held_out and isinstance(held_out[0], ClassMetrics) and plan.traits.target is Target.BINARY:
        yield from _low_recall(held_out[0], plan.targets)
    if plan.request.terms == "linear":
        yield from _small_weights(trained)
    yield from _codes_as_numbers(trained)
    rows = int(np.clip(_EXAMINED_CELLS // trained.model.encoder.width, *_EXAMINED_ROWS))
    if len(trained.model.intercept) > 1:
        return
    sample = trained.sample.first(rows)
    scores = trained.scores(sample)
    if plan.traits.target is Target.NUMBER and not plan.traits.has_log_link:
        yield from _negative_predictions(trained, scores[:, 0] < 0)
    if plan.request.terms == "linear" and trained.fitted.converged:
        target = np.asarray(sample.rows.actual, float).reshape(1, -1)
        bent = bent_inputs(trained.model, sample.reading.cells, scores, target, trained.weights(sample)[0])
        if names := [trained.model.encoder.inputs[at].name for at in bent]:
            message = f'Straight lines miss much of the effect of {listing(names)}. Try `"terms": "auto"`.'
            yield Notice("curves_would_help", message, tuple(names))


def _low_recall(metrics: ClassMetrics, targets: tuple[str, ...]) -> Iterator[Notice]:
    if metrics.recall is not None and metrics.recall < _LOW_RECALL:
        message = (
            f"A threshold of 0.5 catches {metrics.recall:.0%} of the class {metrics.per_class[1].label!r}. "
            'Deploy with a rule, such as `{"maximize": "f1"}` or `{"min_recall": 0.8}`, to lower it.'
        )
        yield Notice("low_recall", message, targets)


def _small_weights(trained: Trained) -> Iterator[Notice]:
    training = trained.split.training
    name = trained.plan.request.sample_weight
    if name is not None and (
        training.weight < _SMALL_WEIGHT * len(training) or training.weight < 2 <= len(training)
    ):
        count = "one row" if round(training.weight) == 1 else f"{training.weight:.3g} rows"
        message = (
            f"A weight of 1 is one row, so the {len(training):,} training rows count as about {count}. "
            f"Penalties and standard errors go by that. Scale {name!r} to an average of 1."
        )
        yield Notice("small_weights", message, (name,))


def _codes_as_numbers(trained: Trained) -> Iterator[Notice]:
    inputs = trained.model.encoder.inputs
    named = [input.name for input in inputs if input.is_continuous and _is_code_name(input.name)]
    if names := [name for name in named if Columns(trained.plan.dataset).find(name, "features").whole]:
        message = f"These seem to be postcodes, not amounts: {listing(names)}. List them in `categorical`."
        yield Notice("code_as_number", message, tuple(names))


def _negative_predictions(trained: Trained, is_negative: np.ndarray) -> Iterator[Notice]:
    least = trained.split.training.actual.min()
    name = trained.plan.targets[0]
    column = Columns(trained.plan.dataset).find(name, "target")
    if least >= 0 and column.distinct > 2 and is_negative.mean() > _NEGATIVE_SHARE:
        kinds = (
            '"gamma" or "poisson"' if least > 0 else '"poisson"' if column.whole else '"tweedie" or "poisson"'
        )
        message = (
            f"{name!r} is never negative, and {is_negative.mean():.0%} of the predictions are. "
            f"Try the `kind` {kinds}, whose predictions are positive."
        )
        yield Notice("negative_predictions", message, (name,))
