"""The way in: `fit` a specification to a source of blocks."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.blocks import Block, Source
from models.fitting.direct.normal_equations import NormalEquations
from models.fitting.direct.wide import WideLeastSquares
from models.fitting.iterative.method import Iterative
from models.fitting.iterative.wide import WideNewton
from models.fitting.method import Method
from models.fitting.objective.problem import Problem
from models.fitting.path import candidates, choose
from models.fitting.reporting.report import report
from models.fitting.result import Fit
from models.fitting.rows.design import Design, taken
from models.fitting.rows.machine import borrowed_threads, reuse_freed_memory
from models.fitting.rows.moments import Survey
from models.fitting.rows.passes import Rows
from models.fitting.sizing import NARROW, method_for
from models.fitting.specification import Specification


def fit(source: Source, spec: Specification, progress: Callable[[float], None] = lambda share: None) -> Fit:
    """`progress` gets a rising estimate of the share done, and may raise to stop the fit. Raises Refusal."""
    choosing = spec.penalised and (spec.strength == "auto" or np.size(spec.strength) > 1)
    if choosing and not spec.folds:
        raise Refusal(
            "needs_folds", "Choosing a penalty needs folds. Set folds to 2 or more, or give one number."
        )
    pulses, expected = count(1), 30 if choosing else 8
    reuse_freed_memory()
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


def held_out_scores(fitted: Fit, spec: Specification, block: Block) -> Floats:
    """Each row's [rows, outputs] linear scores under the fit that held it out, or NaN if none did."""
    scores = np.full((len(block.dense), spec.outputs), np.nan)
    for fold, (intercept, weights) in enumerate(
        zip(fitted.fold_intercepts, fitted.fold_weights, strict=True)
    ):
        rows = np.flatnonzero(block.folds == fold)
        design = Design.of(taken(block.dense, rows), taken(block.codes, rows), spec.levels)
        design = replace(design, centre=fitted.mean, spread=fitted.scale).centred()
        scores[rows] = design.scores(np.column_stack((intercept, weights.T))).T
    return scores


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
