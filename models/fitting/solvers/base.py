"""This module defines what `fit` asks of a solver, and what a solver gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from models.arrays import Floats
from models.fitting.inference import Information
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.result import ColumnGroups, SolverName
from models.fitting.solvers.evaluation import EvaluationPoint, evaluate


@dataclass(frozen=True)
class Solution:
    """A solution answers one subproblem at one strength."""

    solver: SolverName
    theta: Floats
    held_out_loss: float
    """The loss is summed over the rows held out, with weights. Only a path needs it."""
    converged: bool = True
    history: tuple[float, ...] = ()
    divergence: Floats | None = None
    """θ was growing without end in this direction."""
    remainder: Floats | None = None
    """Refinement found this correction beyond θ's last digit."""


@dataclass(frozen=True)
class Solved:
    solutions: Sequence[Solution]
    """Each subproblem has one."""
    collinear: ColumnGroups
    information: Sequence[Information] = ()
    """Each label has one, where inference is possible."""


class Solver(ABC):
    l1_path_length: ClassVar[int] = 20
    """The solver can afford to try this many L1 penalties, if each takes several passes."""

    def __init__(self, problem: FitProblem) -> None:
        self.problem = problem

    @abstractmethod
    def solve_path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        """The [subproblems][strengths] solutions are close enough to choose a strength by."""

    @abstractmethod
    def solve(self, strength: float, starts: Sequence[Floats] | None) -> Solved:
        """Every subproblem is solved to full accuracy. A path may have found a θ for each to start from."""

    def null_gradients(self) -> list[Floats]:
        """Each label's loss has this gradient at the null model."""
        points = [EvaluationPoint(each, each.null_theta) for each in self.problem.full_fits]
        return [evaluation.gradient for evaluation in evaluate(self.problem, points)]


class DirectSolver(Solver):
    """A direct solver makes no passes, so each subproblem can follow its path on a thread of its own."""

    l1_path_length = 100  # This is the length of `LassoCV`'s path.

    @abstractmethod
    def follow_path(
        self, strengths: Sequence[float], subproblem: Subproblem, start: Floats
    ) -> list[Solution]:
        """One subproblem is solved at each strength in turn."""

    def solve_path(
        self, strengths: Sequence[float], starts: Sequence[Floats] | None = None
    ) -> list[list[Solution]]:
        subproblems = self.problem.subproblems
        starts = starts or [each.null_theta for each in subproblems]
        return self.problem.data.map_on_threads(partial(self.follow_path, strengths), subproblems, starts)
