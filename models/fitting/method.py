"""What `fit` asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from models.arrays import Floats
from models.fitting.diagnosis import Groups
from models.fitting.inference import Evidence
from models.fitting.objective import Request, evaluate
from models.fitting.problem import Problem, Solution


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
