"""Newton's method with a line search, for every loss and penalty."""

from collections import deque

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.curvature import Matrix, MatrixGauge, Outline, OutlineGauge
from models.fitting.methods import LARGEST_HESSIAN, SECANTS, outline_head
from models.fitting.objective import Point, Request, Solver
from models.fitting.penalty import Penalty
from models.fitting.problem import Problem, Solution, Split

_ALL_COLUMNS = 150
"""Up to this many weights, an L1 penalty's Hessian covers every column."""
_MOST_ITERATIONS = 2000


class Newton:
    """One split's solver. It keeps its place and its Hessian, so each penalty of a path starts warm."""

    point: Point
    gauge: MatrixGauge | OutlineGauge
    measured: tuple[Floats, ...] = ()

    def __init__(self, problem: Problem, split: Split, start: Floats) -> None:
        self.spec, self.terms, self.split, self.start = problem.spec, problem.frame.terms, split, start
        self.unit = float(problem.moments.deviation[-1] or 1.0) if self.spec.family == "squared" else 1.0
        self.secants: deque[tuple[Floats, Floats]] = deque(maxlen=SECANTS)
        self.effort = 1.0
        """Multiplies the rows that the Hessian is measured on."""

    def solve(self, penalty: Penalty, tolerance: float) -> Solver[Solution]:
        """Stops once a step moves no weight by more than `tolerance`, relative to the largest."""
        if not self.measured:
            yield from self._begin(penalty)
        model, watch = self._model(penalty), _Watch(self.point.loss)
        history: list[float] = []
        age = 0
        while len(history) < (self.spec.max_iter or _MOST_ITERATIONS):
            theta, objective = self.point.theta, self.point.loss + penalty.value(self.point.theta)
            step = model.step(self.point, self.secants)
            gain = penalty.gain(theta, self.point.gradient, step)
            watch.note(gain, float(np.abs(step).max()), model.lost_rank)
            if self.spec.family != "squared" and not self.spec.penalised and watch.escaping:
                return Solution(theta, self.point.held_loss, False, tuple(history), self.last_step)
            small = watch.size <= tolerance * max(self.unit, np.abs(theta).max())
            settled = small or (watch.slow and gain <= 1e-18 * objective)
            left_out = penalty.slope(theta, self.point.gradient)[~model.cells].any().item()
            if settled and not left_out:
                return Solution(theta + step * small, self.point.held_loss, True, (*history, objective))
            age += 1
            far = gain > 1e-3 * objective
            lagging = watch.slow and not far and age >= model.patience
            if lagging:
                self.effort *= 4
            measure = far or lagging or left_out or self._is_cheap()
            if not (yield from self._search(penalty, step, gain, measure)):
                break
            if measure:
                model, age = self._model(penalty), 0
            history.append(self.point.loss + penalty.value(self.point.theta))
        return Solution(self.point.theta, self.point.held_loss, False, tuple(history))

    def _begin(self, penalty: Penalty) -> Solver[None]:
        if penalty.l1.any() and self.start.size > _ALL_COLUMNS:  # The gradient tells which columns matter.
            self.point = yield Request(self.split, self.start)
        self.gauge = self._gauge(penalty, self.start)
        self.point = yield Request(self.split, self.start, self.gauge)
        self.measured, self.last_step = self.point.curvature, self.start

    def _search(self, penalty: Penalty, step: Floats, gain: float, measure: bool) -> Solver[bool]:
        """Move along the step, as far as lowers the objective in proportion to its promise."""
        before = self.point
        objective, length = before.loss + penalty.value(before.theta), 1.0
        for _ in range(60):
            theta = before.theta + length * step
            gauge = self._gauge(penalty, theta) if measure else None
            point = yield Request(self.split, theta, gauge)
            rise = point.loss + penalty.value(theta) - objective
            if rise <= 1e-13 * objective * max(1, np.abs(theta).max() / self.unit) - 1e-4 * length * gain:
                self.point, self.last_step = point, step
                self.secants.append((theta - before.theta, point.gradient - before.gradient))
                if gauge:
                    if isinstance(gauge, MatrixGauge) or isinstance(self.gauge, MatrixGauge):
                        self.secants.clear()
                    self.gauge, self.measured = gauge, point.curvature
                return True
            parabola = 0.5 * length * gain / (rise + length * gain) if 0 < rise < np.inf else 0.5
            length *= min(max(parabola, 0.1), 0.5)
            self.effort *= 2
        return False

    def _gauge(self, penalty: Penalty, theta: Floats) -> MatrixGauge | OutlineGauge:
        outputs, width = theta.shape
        columns = (
            self._candidates(penalty, theta)
            if penalty.l1.any() and theta.size > _ALL_COLUMNS
            else np.arange(width)
        )
        size = outputs * len(columns)
        if size > LARGEST_HESSIAN:
            head = outline_head(self.terms, outputs)
            return OutlineGauge(head, 30 * head / self.split.rows + 0.01)
        # Enough rows to describe the matrix, or as many as cost about what the gradient does.
        share = self.effort * max(max(40 * size, 2000) / self.split.rows, 10 / size)
        return MatrixGauge(columns, share if share < 0.5 else 1.0)

    def _candidates(self, penalty: Penalty, theta: Floats) -> Integers:
        """The intercept, the columns in use, and as many again of those closest to entering."""
        pull = np.abs(self.point.gradient).max(axis=0) / np.where(penalty.l1 > 0, penalty.l1, 1.0)
        used = np.abs(theta).max(axis=0) > 0
        used[0] = True
        pull[used] = np.inf
        count = min(int(used.sum() * 1.5) + 30, np.count_nonzero(pull > 0.8))
        return np.sort(np.argsort(-pull)[:count])

    def _is_cheap(self) -> bool:
        if not isinstance(self.gauge, MatrixGauge):
            return False
        size = len(self.measured[0])
        return size <= 20 or (self.split.rows + size) * size**2 < 5e6

    def _model(self, penalty: Penalty) -> Matrix | Outline:
        if isinstance(self.gauge, MatrixGauge):
            return Matrix(self.gauge, self.measured, self.split.free, penalty)
        return Outline(self.measured, self.split.free, penalty, self.spec.levels)


class _Watch:
    """Follows the steps, to tell slow progress, and weights that grow without end."""

    def __init__(self, first_loss: float) -> None:
        self.first_loss, self.gain, self.size = first_loss, np.inf, np.inf
        self.slow = self.escaping = False
        self.idle_strides, self.lost_rank = 0, np.inf

    def note(self, gain: float, size: float, lost_rank: int) -> None:
        # Separation shows as long steps that gain nothing, or as a direction whose curvature has vanished.
        self.idle_strides += gain < 1e-11 * self.first_loss and size > max(1e-3, self.size / 2)
        vanished = (
            lost_rank > self.lost_rank
            and self.slow
            and self.size > 0.1
            and self.gain < 1e-4 * self.first_loss
        )
        self.escaping = self.idle_strides >= 3 or vanished
        self.slow = gain > 0.2 * self.gain or gain <= 0
        self.gain, self.size, self.lost_rank = gain, size, lost_rank
