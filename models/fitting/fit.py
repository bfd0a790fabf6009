"""`fit` is the way in: it sums the rows, picks a solver, chooses a penalty, solves, and reports."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.data.blocks import Block, BlockSource
from models.fitting.data.design import Design
from models.fitting.data.passes import training_data
from models.fitting.paths import candidate_strengths, cross_validate
from models.fitting.report import report
from models.fitting.result import Fit
from models.fitting.solvers.selection import select_solver
from models.fitting.solvers.signs import solve_with_signs
from models.fitting.specification import Specification

# Progress is reported as one half after this many passes, which are typical of a fit and of a path.
_FIT_PASSES = 8
_PATH_PASSES = 30


def fit(
    source: BlockSource, spec: Specification, progress: Callable[[float], None] = lambda share: None
) -> Fit:
    """`progress` gets a rising estimate of the share done, and may raise to stop the fit."""
    if spec.chooses_strength and not spec.folds:
        message = "Choosing a penalty needs folds. Set folds to 2 or more, or give one number."
        raise Refusal("needs_folds", message)
    usual = _PATH_PASSES if spec.chooses_strength else _FIT_PASSES
    with training_data(source, spec, progress_by_passes(progress, usual)) as data:
        solver = select_solver(data)
        strengths = candidate_strengths(solver)
        best = 0
        path = None
        starts = None
        if len(strengths) > 1:
            paths = solver.solve_path(strengths)
            best, path = cross_validate(solver.problem, strengths, paths)
            starts = [solutions[best].theta for solutions in paths]
        problem, solved = solve_with_signs(solver, strengths[best], starts)
        return report(problem, solved, strengths[best], path)


def progress_by_passes(progress: Callable[[float], None], usual: int) -> Callable[[], None]:
    """The returned function is called before each pass. It reports one half after the `usual` number."""
    passes = count(1)
    return lambda: progress(1 - usual / (usual + next(passes)))


def held_out_scores(fitted: Fit, spec: Specification, block: Block) -> Floats:
    """Each row gets its [rows, outputs] scores from the fit that held it out, or NaN if none did."""
    scores = np.full((len(block.dense), spec.family.outputs), np.nan)
    design = Design.of(block.dense, block.codes, spec.levels, block.basis)
    design = replace(design, centre=fitted.mean, spread=fitted.scale)
    for fold, weights in enumerate(fitted.fold_weights):
        rows = np.flatnonzero(block.folds == fold)
        theta = np.column_stack((fitted.fold_intercepts[fold], weights.T))
        scores[rows] = design.take(rows).centred().scores(theta).T
    return scores
