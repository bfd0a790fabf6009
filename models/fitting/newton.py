"""Newton's method with a line search, for every loss and penalty.

Gradients are exact. The Hessian is measured again only while θ is far from the optimum, or when steps fall
short of their promise; in between, secants keep it up to date.
"""

from collections import deque

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.convergence import Verdict, Watch
from models.fitting.curvature import Matrix, MatrixGauge, Outline, OutlineGauge, filled_in
from models.fitting.method_choice import LARGEST_HESSIAN, SECANTS, outline_head
from models.fitting.objective import Point, Request, Solver
from models.fitting.penalty import Penalty
from models.fitting.problem import Problem, Solution, Split

_MOST_ITERATIONS = 2000
_FEW_WEIGHTS = 150  # Up to this many, an L1 penalty's Hessian covers even the columns not in use.


class Newton:
    """One split's solver. It keeps its place and its Hessian, so each penalty of a path starts warm."""

    point: Point
    gauge: MatrixGauge | OutlineGauge
    measured: tuple[Floats, ...] = ()

    def __init__(self, problem: Problem, split: Split, start: Floats, effort: float = 1.0) -> None:
        self.problem, self.split, self.start = problem, split, start
        self.secants: deque[tuple[Floats, Floats]] = deque(maxlen=SECANTS)
        self.effort = effort
        """Multiplies the rows that the Hessian is measured on."""

    def solve(self, penalty: Penalty, tolerance: float) -> Solver[Solution]:
        """Stops once a step moves no weight by more than `tolerance`, relative to the largest."""
        if not self.measured:
            yield from self._begin(penalty)
        model, age = self._model(penalty), 0
        history = [self.point.loss + penalty.value(self.point.theta)]
        watch = Watch(self.problem, self.split, tolerance)
        while len(history) <= (self.problem.spec.max_iter or _MOST_ITERATIONS):
            point = self.point
            step = model.step(point, self.secants)
            gain = penalty.gain(point.theta, point.gradient, step)
            verdict = watch.judge(point.theta, step, history[-1], gain, model.lost_rank)
            pushed = np.abs(penalty.slope(point.theta, point.gradient)) > 1e-8 * penalty.l1
            overlooked = bool((pushed & ~model.cells).any())
            if verdict is Verdict.ESCAPING:
                return Solution(point.theta, point.held_loss, False, tuple(history[1:]), watch.direction)
            if verdict in (Verdict.ARRIVED, Verdict.STALLED) and not overlooked:
                theta = point.theta + step * (verdict is Verdict.ARRIVED)
                return Solution(theta, point.held_loss, True, (*history[1:], history[-1]))
            age += 1
            lagging = verdict is Verdict.SLOW and age >= model.patience
            if lagging:
                self.effort *= 4
            measure = verdict is Verdict.FAR or lagging or overlooked or self._is_cheap()
            if not (yield from self._search(penalty, step, gain, history[-1], measure)):
                break
            if measure:
                model, age = self._model(penalty), 0
            history.append(self.point.loss + penalty.value(self.point.theta))
        return Solution(self.point.theta, self.point.held_loss, False, tuple(history[1:]))

    def _begin(self, penalty: Penalty) -> Solver[None]:
        if self._is_selective(penalty):
            self.point = yield Request(self.split, self.start)
        self.gauge = self._gauge(penalty, self.start)
        self.point = yield Request(self.split, self.start, self.gauge)
        self.measured = self.point.curvature
        # A start that was fitted to a sample can be far out on rows that the sample missed.
        astray = self.problem.spec.family != "squared" and not self.point.loss <= 2 * self.split.null_loss
        if astray and self.start is not self.split.start:
            self.start = self.split.start
            yield from self._begin(penalty)

    def _search(
        self, penalty: Penalty, step: Floats, gain: float, objective: float, measure: bool
    ) -> Solver[bool]:
        """Move along the step, as far as lowers the objective in proportion to its promise."""
        before, length = self.point, 1.0
        rounding = 1e-13 * objective * max(1, np.abs(before.theta).max() / self.problem.unit)
        for _ in range(60):
            theta = before.theta + length * step
            gauge = self._gauge(penalty, theta) if measure else None
            point = yield Request(self.split, theta, gauge)
            rise = point.loss + penalty.value(theta) - objective
            if rise <= rounding - 1e-4 * length * gain:
                self._move(point, gauge)
                return True
            parabola = 0.5 * length * gain / (rise + length * gain) if 0 < rise < np.inf else 0.5
            length *= min(max(parabola, 0.1), 0.5)
            self.effort *= 3
        return False

    def _move(self, point: Point, gauge: MatrixGauge | OutlineGauge | None) -> None:
        self.secants.append((point.theta - self.point.theta, point.gradient - self.point.gradient))
        self.point = point
        if gauge:
            self.gauge, self.measured = gauge, point.curvature
        if isinstance(gauge, MatrixGauge):  # A fresh matrix knows more than old secants do.
            self.secants.clear()

    def _gauge(self, penalty: Penalty, theta: Floats) -> MatrixGauge | OutlineGauge:
        outputs, width = theta.shape
        columns = self._likely_columns(penalty, theta) if self._is_selective(penalty) else np.arange(width)
        size = outputs * len(columns)
        if size > LARGEST_HESSIAN:
            head = outline_head(self.problem.frame.terms, outputs)
            return OutlineGauge(head, 30 * head / self.split.rows + 0.01)
        # Enough rows to describe the matrix, or as many as cost about what the gradient does.
        share = self.effort * max(max(40 * size, 2000) / self.split.rows, 10 / size)
        return MatrixGauge(columns, share if share < 0.5 else 1.0)

    def _is_selective(self, penalty: Penalty) -> bool:
        return self.start.size > _FEW_WEIGHTS and bool(penalty.l1.any())

    def _likely_columns(self, penalty: Penalty, theta: Floats) -> Integers:
        """The intercept, the columns in use, and some of those closest to entering."""
        pull = np.abs(self.point.gradient).max(axis=0) / np.where(penalty.l1 > 0, penalty.l1, 1.0)
        pull[0] = pull[theta.any(axis=0)] = np.inf
        count = min(int(1.5 * np.isinf(pull).sum()) + 30, int((pull > 0.8).sum()))
        return np.sort(np.argpartition(-pull, count - 1)[:count])

    def _is_cheap(self) -> bool:
        """Whether measuring the Hessian costs less than the iterations that it saves."""
        size = len(self.measured[0])
        return isinstance(self.gauge, MatrixGauge) and (
            size <= 20 or (self.split.rows + size) * size**2 < 5e6
        )

    def _model(self, penalty: Penalty) -> Matrix | Outline:
        if isinstance(self.gauge, OutlineGauge):
            return Outline(self.measured, self.split.free, penalty, self.problem.spec.levels)
        columns, (hessian,) = self.gauge.columns, self.measured
        if self.gauge.share < 1:
            hessian = filled_in(hessian, self.problem.squares[columns])
        return Matrix(columns, hessian, self.split.free, penalty)
