"""Evaluates the loss for many fits in one pass.

An iterative solver is a generator for one fit: it yields a Request and is sent the Point it asked about.
`together` runs such solvers side by side, so that folds and labels share their passes over the rows.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.objective.losses import Loss
from models.fitting.objective.problem import Problem, Split
from models.fitting.rows.design import Design
from models.fitting.rows.passes import Chunk
from models.fitting.specification import Specification

T = TypeVar("T")

Measure: TypeAlias = Callable[[Loss, Design, Floats, Floats], tuple[Floats, ...]]
"""Sums second derivatives over a chunk, given its rows' curvatures and weights."""


@dataclass(frozen=True)
class Request:
    split: Split
    theta: Floats
    gauge: Measure | None = None


@dataclass(frozen=True)
class Point:
    """The mean loss at θ, without the penalty."""

    theta: Floats
    loss: float
    gradient: Floats
    """0 where θ may not move."""
    held_loss: float
    curvature: tuple[Floats, ...]
    """What the request's gauge measured."""


Solver: TypeAlias = Generator[Request, Point, T]


def together(problem: Problem, solvers: Sequence[Solver[T]]) -> list[T]:
    results: dict[int, T] = {}
    requests = {index: next(solver) for index, solver in enumerate(solvers)}
    while requests:
        for index, point in zip(list(requests), evaluate(problem, list(requests.values())), strict=True):
            try:
                requests[index] = solvers[index].send(point)
            except StopIteration as end:
                results[index] = end.value
                del requests[index]
    return [results[index] for index in range(len(solvers))]


def evaluate(problem: Problem, requests: Sequence[Request]) -> list[Point]:
    splits = [request.split for request in requests]
    thetas = np.array([request.split.with_unseen_levels(request.theta) for request in requests])
    folds, labels = np.array([(split.fold, split.label) for split in splits]).T
    judged = np.array([split.judged for split in splits])
    gauges = [request.gauge for request in requests]
    sums = problem.rows.total(
        partial(_sums, problem.spec, problem.loss, thetas, folds, labels, judged, gauges)
    )
    return [_point(*each) for each in zip(requests, *sums, strict=True)]


def _point(
    request: Request, loss: float, gradient: Floats, held: float, curvature: tuple[Floats, ...]
) -> Point:
    weight = request.split.weight
    gradient = np.where(request.split.free, gradient / weight, 0.0)
    return Point(
        request.theta, float(loss) / weight, gradient, held, tuple(each / weight for each in curvature)
    )


def _sums(
    spec: Specification,
    loss: Loss,
    thetas: Floats,
    folds: Integers,
    labels: Integers,
    judged: Flags,
    gauges: Sequence[Measure | None],
    chunk: Chunk,
) -> tuple[Floats, Floats, Floats, tuple[tuple[Floats, ...], ...]]:
    fits, outputs, width = thetas.shape
    design, own = chunk.design, labels if labels.any() else slice(1)
    scores = design.scores(thetas.reshape(-1, width)).reshape(fits, outputs, -1)
    values, slopes, curvatures = loss.at(scores, chunk.target[own])
    held = chunk.weights[own] * (chunk.folds == folds[:, None])
    if not judged.all():
        held *= judged[:, chunk.target[0].astype(np.intp)]
    weights = chunk.weights[own] * spec.learns_from(folds[:, None], chunk.folds)
    slopes *= weights[:, None]
    gradients = design.sums(slopes.reshape(fits * outputs, -1)).reshape(thetas.shape)
    gauged = tuple(
        gauge(loss, design, curvatures[fit], weights[fit]) if gauge else ()
        for fit, gauge in enumerate(gauges)
    )
    return np.vecdot(values, weights), gradients, np.vecdot(values, held), gauged
