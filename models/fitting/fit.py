"""The way in: `fit` a specification to a source of blocks."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.blocks import Block, Source
from models.fitting.design import Design
from models.fitting.iterative import Iterative
from models.fitting.least_squares import NormalEquations
from models.fitting.method import Method
from models.fitting.method_choice import NARROW, chunk_rows, method_for
from models.fitting.moments import Survey
from models.fitting.passes import Rows, borrowed_threads
from models.fitting.path import candidates, choose
from models.fitting.problem import Problem
from models.fitting.report import report
from models.fitting.result import Fit
from models.fitting.specification import Specification
from models.fitting.wide import WideLeastSquares, WideNewton


def fit(source: Source, spec: Specification, progress: Callable[[float], None] = lambda share: None) -> Fit:
    """`progress` gets a rising estimate of the share done, and may raise to stop the fit. Raises Refusal."""
    choosing = spec.penalised and (spec.strength == "auto" or np.size(spec.strength) > 1)
    if choosing and not spec.folds:
        raise Refusal(
            "needs_folds", "Choosing a penalty needs folds. Set folds to 2 or more, or give one number."
        )
    pulses, expected = count(1), 30 if choosing else 8
    with borrowed_threads() as threads:
        rows = Rows.of(source, spec, threads, lambda: progress(1 - expected / (expected + next(pulses))))
        method = _method(rows)
        problem = method.problem
        strengths = candidates(problem, method.null_gradients)
        best, path, starts = 0, None, [split.start for split in problem.splits]
        if len(strengths) > 1:
            paths = method.path(strengths)
            best, path = choose(problem, strengths, paths)
            starts = [each[best].theta for each in paths]
        outcome = method.finish(strengths[best], starts)
        return report(problem, outcome, strengths[best] if spec.penalised else None, path)


def scores(fitted: Fit, spec: Specification, block: Block) -> tuple[Floats, Floats | None]:
    """A block's [rows, outputs] linear scores, and its out-of-fold ones if it has folds."""
    folded = block.folds is not None and len(fitted.fold_weights) > 0
    thetas = np.vstack((fitted.intercept, fitted.weights))[None]
    if folded:
        thetas = np.vstack((thetas, np.hstack((fitted.fold_intercepts[:, None], fitted.fold_weights))))
    fits, width, outputs = thetas.shape
    thetas = thetas.transpose(0, 2, 1).reshape(-1, width)
    final, held = np.empty((2, len(block.dense), outputs))
    size = chunk_rows(spec, len(fitted.mean))
    for start in range(0, len(final), size):
        rows = slice(start, start + size)
        design = Design.of(block.dense[rows], block.codes[rows], spec.levels)
        design = replace(design, centre=fitted.mean, spread=fitted.scale).centred()
        each = design.scores(thetas).reshape(fits, outputs, -1)
        final[rows] = each[0].T
        if folded and block.folds is not None:
            held[rows] = each[1:][block.folds[rows], :, np.arange(each.shape[2])]
    return final, held if folded else None


def _method(rows: Rows) -> Method:
    """Survey the rows, and pick the method for their shape."""
    spec = rows.spec
    survey = Survey.of(rows, NARROW if method_for(spec, 0, 0) == "normal equations" else 0)
    problem = Problem.of(rows, survey)
    columns = problem.frame.terms + sum(spec.levels)
    match method_for(spec, problem.moments.rows, problem.frame.terms):
        case "normal equations":
            return NormalEquations(problem, survey if columns <= NARROW else Survey.of(rows, columns), rows)
        case "wide least squares":
            return WideLeastSquares(problem)
        case "wide newton":
            return WideNewton(problem)
        case "iterative":
            return Iterative(problem)
