"""A model's charts are computed on request from the scores in its folder, which is named by its id."""

from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.core.errors import invalid
from app.registry import scores, store
from app.registry.schemas import Boundary, Calibration, Curve, Dot, Effects, ModelSummary, Residuals, Subset
from models.evaluation import curves
from models.evaluation.effects import effects
from models.evaluation.labelled import Labelled
from models.features.number import Number
from models.features.values import tidy
from models.kinds import KINDS, Target
from models.labels import Label, position
from models.wording import listing

_GRID = 60
"""A boundary has this many points along each axis, which looks smooth at the size of a chart."""


def curve(connection: Connection, folder: Path, on: Subset | None, label: str | None, points: int) -> Curve:
    model = store.summary(connection, folder.name)
    rows, found = _stored_scores(folder, on)
    named, events = _events(model, found, label)
    return Curve(on=rows, label=named, points=curves.curve(events, points))


def calibration(
    connection: Connection, folder: Path, on: Subset | None, label: str | None, bins: int
) -> Calibration:
    model = store.summary(connection, folder.name)
    rows, found = _stored_scores(folder, on)
    named, events = _events(model, found, label)
    return Calibration(on=rows, label=named, bins=curves.calibration(events, bins))


def residuals(connection: Connection, folder: Path, on: Subset | None, points: int) -> Residuals:
    if store.summary(connection, folder.name).classes:
        raise invalid("not_a_regression", "A classifier has no residuals. See its calibration.")
    rows, found = _stored_scores(folder, on)
    return Residuals(on=rows, rows=len(found.actual), points=curves.residuals(found, points))


def effects_of(connection: Connection, id: str, names: list[str]) -> Effects:
    model = store.load(connection, id)
    positions = {tidy(input.name): at for at, input in enumerate(model.encoder.inputs)}
    if unknown := [name for name in names if tidy(name) not in positions]:
        raise invalid(
            "unknown_input", f"The model has no input {unknown[0]!r}. It has {listing(list(positions))}."
        )
    rows = store.report(connection, id)["fit"].get("rows")
    found = list(effects(model, list(dict.fromkeys(positions[tidy(name)] for name in names)), rows))
    if not found:
        raise invalid("not_a_pair", f"{listing(names)} have no effect together. The model lists its `pairs`.")
    return Effects(outputs=model.outputs, effects=found)


def _stored_scores(folder: Path, on: Subset | None) -> tuple[Subset, Labelled]:
    """The default is the out-of-fold scores, or else the test rows', or else the training rows'."""
    choices: tuple[Subset, ...] = (on,) if on else ("cv", "test", "train")
    for rows in choices:
        if found := scores.load(folder, rows):
            return rows, found
    lacking = {"cv": "was trained without folds", "test": "was trained without test rows"}.get(on or "")
    cause = lacking if lacking and folder.exists() else "was imported"
    raise invalid("no_scores", f"This model {cause}, so it has no such scores. Evaluate it on a dataset.")


def _events(model: ModelSummary, found: Labelled, label: str | None) -> tuple[Label | None, curves.Events]:
    if not model.classes:
        raise invalid("not_a_classifier", "A regression has no probabilities to chart. See its residuals.")
    at = None if label is None else position(label, model.classes, "label", "the model")
    at = 1 if at is None and KINDS[model.kind].target is Target.BINARY else at
    return None if at is None else model.classes[at], curves.events(found, at)


def boundary(connection: Connection, folder: Path) -> Boundary:
    model = store.load(connection, folder.name)
    sample = scores.load_sample(folder)
    if sample is None:
        raise invalid(
            "no_boundary", "A boundary is drawn for a model trained here on exactly two number inputs."
        )
    cells, actual = sample
    first, second = (input for input in model.encoder.inputs if isinstance(input, Number))
    x = np.linspace(first.low or 0.0, first.high or 0.0, _GRID)
    y = np.linspace(second.low or 0.0, second.high or 0.0, _GRID)
    predicted = model.predict(model.scores(np.dstack(np.meshgrid(x, y)).reshape(-1, 2)))
    outcomes = actual.tolist()
    if model.traits.target is Target.MULTILABEL:
        outcomes = [[label for label, on in zip(model.classes, row, strict=True) if on] for row in outcomes]
    elif model.classes:
        outcomes = [model.classes[index] for index in outcomes]
    return Boundary(
        inputs=(first.name, second.name),
        x=x.tolist(),
        y=y.tolist(),
        surfaces=predicted.T.reshape(-1, _GRID, _GRID).tolist(),
        points=[
            Dot(x=a, y=b, actual=outcome) for (a, b), outcome in zip(cells.tolist(), outcomes, strict=True)
        ],
    )
