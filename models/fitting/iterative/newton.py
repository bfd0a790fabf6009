"""Newton's method with a line search, for every loss and penalty.

The Hessian is measured again only when that should cost less than the steps it saves. In between, secants
keep it up to date.
"""

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.iterative.convergence import Verdict, Watch
from models.fitting.iterative.curvature import Matrix, Outline
from models.fitting.iterative.gauge import Gauge, best_gauge
from models.fitting.iterative.secants import Secants
from models.fitting.objective.evaluation import Point, Request, Solver
from models.fitting.objective.penalty import Penalty
from models.fitting.objective.problem import Problem, Solution, Split

_MOST_ITERATIONS = 2000
_FEW_WEIGHTS = 150  # Up to this many, an L1 penalty's Hessian covers even the columns not in use.


class Newton:
    """One split's solver. It keeps its place and its Hessian, so each penalty of a path starts warm."""

    point: Point
    gauge: Gauge
    measured: Point | None = None
    """Where the gauge was last read, `age` steps ago."""

    def __init__(self, problem: Problem, split: Split, start: Floats, effort: float = 1.0) -> None:
        self.problem, self.split, self.start = problem, split, start
        self.selective = start.size > _FEW_WEIGHTS and problem.spec.sparse
        self.secants, self.age = Secants(start.size), 0
        self.allowance, self.effort = 10.0, effort
        """What a gauge may cost, and how many more rows than usual it reads. Both rise if steps are poor."""

    def solve(self, penalty: Penalty, tolerance: float) -> Solver[Solution]:
        """Stops once a step moves no weight by more than `tolerance`, relative to the largest."""
        model = self._model(self.measured or (yield from self._begin(penalty)), penalty)
        history = [self.point.loss + penalty.value(self.point.theta)]
        watch = Watch(self.problem, self.split, tolerance)
        while len(history) <= (self.problem.spec.max_iter or _MOST_ITERATIONS):
            point = self.point
            step, distance = model.step(point, self.secants)
            gain = penalty.gain(point.theta, point.gradient, step)
            verdict = watch.judge(point.theta, step, distance, history[-1], gain, model.lost_rank)
            overlooked = self.selective and bool(
                (penalty.moves(point.theta, point.gradient) > model.cells).any()
            )
            if verdict is Verdict.ESCAPING:
                return Solution(point.theta, point.held_loss, False, tuple(history[1:]), watch.direction)
            if verdict in (Verdict.ARRIVED, Verdict.STALLED) and not overlooked:
                theta = point.theta + step * (verdict is Verdict.ARRIVED)
                return Solution(theta, point.held_loss, True, (*history[1:], history[-1]))
            measure = self._is_time_to_measure(model, verdict, watch) or overlooked
            if not (yield from self._search(penalty, step, gain, history[-1], measure)):
                break
            model = self._model(self.point, penalty) if measure else model
            history.append(self.point.loss + penalty.value(self.point.theta))
        return Solution(self.point.theta, self.point.held_loss, False, tuple(history[1:]))

    def _begin(self, penalty: Penalty) -> Solver[Point]:
        if self.selective:
            self.point = yield Request(self.split, self.start)
        self.gauge = self._gauge(penalty, self.start)
        self.point = yield Request(self.split, self.start, self.gauge)
        # A start that was fitted to a sample can be far out on rows that the sample missed.
        astray = self.problem.spec.family != "squared" and not self.point.loss <= 2 * self.split.null_loss
        if astray and self.start is not self.split.start:
            self.start = self.split.start
            yield from self._begin(penalty)
        return self.point

    def _search(
        self, penalty: Penalty, step: Floats, gain: float, objective: float, measure: bool
    ) -> Solver[bool]:
        """Move along the step, as far as lowers the objective in proportion to its promise."""
        before, length = self.point, 1.0
        rounding = 1e-13 * objective * min(max(1, np.abs(before.theta).max() / self.problem.unit), 1e6)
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
            self.effort *= 3 if self.gauge.whole else 1
        return False

    def _move(self, point: Point, gauge: Gauge | None) -> None:
        if gauge and gauge.whole:  # A fresh matrix knows more than old secants do.
            self.secants = Secants(point.theta.size)
        else:
            self.secants.add(self.point, point)
        self.point, self.gauge, self.age = point, gauge or self.gauge, 0 if gauge else self.age + 1

    def _is_time_to_measure(self, model: Matrix | Outline, verdict: Verdict, watch: Watch) -> bool:
        old, spec = self.gauge, self.problem.spec
        if verdict not in (Verdict.FAR, Verdict.SLOW):
            return old.whole and old.cost < 0.6
        self.allowance = max(self.allowance, 0.6 * watch.steps_left())
        new = self._gauge(model.penalty, self.point.theta)
        if (new.whole, len(new.columns)) > (old.whole, len(old.columns)):
            return True
        due = self.age + 1 >= new.cost / 2
        if not old.whole:  # An outline is slow by nature, so it is renewed only once it is out of date.
            moved = verdict is Verdict.FAR or np.abs(self.point.theta - model.theta).max() > 0.1
            return due and moved and spec.family != "squared"
        due |= not spec.ridged
        self.effort *= 4 if due and verdict is Verdict.SLOW else 1
        return due

    def _gauge(self, penalty: Penalty, theta: Floats) -> Gauge:
        columns = self._likely_columns(penalty, theta) if self.selective else np.arange(theta.shape[1])
        return best_gauge(self.problem, self.split, penalty, columns, self.allowance, self.effort)

    def _likely_columns(self, penalty: Penalty, theta: Floats) -> Integers:
        """The intercept, the columns in use, and some of those closest to entering."""
        pull = np.abs(self.point.gradient).max(axis=0) / np.where(penalty.l1 > 0, penalty.l1, 1.0)
        pull[0] = pull[theta.any(axis=0)] = np.inf
        count = min(int(1.5 * np.isinf(pull).sum()) + 100, int((pull > 0.8).sum()))
        return np.sort(np.argpartition(-pull, count - 1)[:count])

    def _model(self, measured: Point, penalty: Penalty) -> Matrix | Outline:
        self.measured = measured
        return (Matrix if self.gauge.whole else Outline)(self.gauge, measured, self.split, penalty)
