"""What `fit` asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from models.arrays import Floats
from models.fitting.objective.evaluation import Request, evaluate
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.reporting.diagnosis import Groups
from models.fitting.reporting.inference import Evidence


@dataclass(frozen=True)
class Outcome:
    solutions: Sequence[Solution]
    """For each split."""
    collinear: Groups
    evidence: Sequence[Evidence] = ()
    """For each label, where inference is possible."""


class Method(ABC):
    problem: Problem

    @abstractmethod
    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        """[splits][strengths], solved closely enough to choose among them."""

    @abstractmethod
    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        """Every split at the chosen strength, to full accuracy."""

    def null_gradients(self) -> list[Floats]:
        """Each label's gradient when only its intercept is fitted."""
        requests = [Request(split, split.start) for split in self.problem.whole]
        return [point.gradient for point in evaluate(self.problem, requests)]


class Direct(Method):
    """A method that needs no passes, so that each split can walk its path on a thread of its own."""

    @abstractmethod
    def walk(self, strengths: Sequence[float], split: Split, start: Floats) -> list[Solution]: ...

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        splits = self.problem.splits
        return self.problem.rows.spread(
            partial(self.walk, strengths), splits, [each.start for each in splits]
        )

    def solve(self, strength: float, starts: Sequence[Floats]) -> list[Solution]:
        paths = self.problem.rows.spread(partial(self.walk, [strength]), self.problem.splits, starts)
        return [only for (only,) in paths]
