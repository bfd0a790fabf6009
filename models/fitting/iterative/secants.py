"""What recent steps have shown of the Hessian, as corrections to an older or rougher one."""

import numpy as np
from scipy.linalg import lapack

from models.arrays import Flags, Floats
from models.fitting.algebra.cholesky import Inverse
from models.fitting.objective.evaluation import Point
from models.fitting.sizing import SECANTS


class Secants:
    """Steps s, each with the change y in the loss's gradient: both [secants, cells], the oldest first."""

    def __init__(self, cells: int) -> None:
        self.steps = self.changes = np.empty((0, cells))

    def add(self, before: Point, after: Point) -> None:
        # A classifier's curvature falls with its loss, which leaves older secants out of date.
        kept = SECANTS - 1 if abs(after.loss - before.loss) < 0.2 * before.loss else 2
        self.steps = np.concatenate((self.steps[-kept:], (after.theta - before.theta).reshape(1, -1)))
        self.changes = np.concatenate(
            (self.changes[-kept:], (after.gradient - before.gradient).reshape(1, -1))
        )

    def solve(
        self, rough: Inverse, vector: Floats, cells: Flags, ridge: Floats, rescale: bool = False
    ) -> Floats:
        """(H + ridge)⁻¹v over some cells, by compact L-BFGS. `rescale` corrects `rough`'s size too."""
        steps, changes = self._within(cells)
        changes = changes + ridge * steps
        if not (usable := np.vecdot(steps, changes) > 0).all():
            steps, changes = steps[usable], changes[usable]
        if not len(steps):
            return rough(vector)
        products = steps @ changes.T
        shares = lapack.dtrtrs(products, steps @ vector)[0]
        solution = rough(vector - shares @ changes)
        if rescale and (expected := changes[-1] @ rough(changes[-1])) > 0:
            solution *= products[-1, -1] / expected
        shares = lapack.dtrtrs(products, products.diagonal() * shares - changes @ solution, trans=1)[0]
        return np.asarray(solution + shares @ steps)

    def updated(self, hessian: Floats, cells: Flags) -> Floats:
        """The same correction, made to the matrix itself."""
        for s, y in zip(*self._within(cells), strict=True):
            expected = hessian @ s
            if s @ y > 0.1 * (s @ expected) > 1e-10 * (s * s) @ hessian.diagonal():
                pair = np.array([y, expected])
                hessian = hessian + pair.T / [s @ y, -s @ expected] @ pair
        return hessian

    def _within(self, cells: Flags) -> tuple[Floats, Floats]:
        if cells.all():
            return self.steps, self.changes
        return self.steps.compress(cells.ravel(), axis=1), self.changes.compress(cells.ravel(), axis=1)
