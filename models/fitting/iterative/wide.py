"""Newton's method for more columns than rows, on a small problem that has the same optimum."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.span import Span
from models.fitting.iterative.method import Iterative, walk
from models.fitting.objective.evaluation import together
from models.fitting.objective.problem import Solution, Split
from models.fitting.objective.wide import WideRows, written_out
from models.fitting.rows.design import Design
from models.fitting.rows.passes import Chunk


class WideNewton(Iterative):
    def run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        in_span = partial(self._in_span, written_out(self.problem), strengths, tolerance)
        return self.problem.rows.spread(in_span, self.problem.splits, starts)

    def _in_span(
        self, everything: Chunk, strengths: Sequence[float], tolerance: float, split: Split, start: Floats
    ) -> list[Solution]:
        """Solves for φ, which weighs uncorrelated terms of unit spread."""
        problem, width = self.problem, start.shape[1]
        rows = WideRows.of(problem, everything, split)
        span = Span.of(rows.root.T)
        mixing, rank = span.mixing / span.sizes[:, None], len(span.sizes)

        def widened(phi: Floats) -> Floats:
            return rows.thetas(phi[:, 0], phi[:, 1:] @ mixing @ span.basis, width)

        terms = np.empty((len(rows.kept), rank))
        terms[rows.kept] = span.rows / np.sqrt(rows.shares)[:, None]
        if not rows.kept.all():
            basis = split.with_unseen_levels(rows.thetas(0.0, span.basis, width))
            terms[~rows.kept] = everything.design.dense[~rows.kept] @ basis.T @ mixing.T
        chunk = replace(everything, design=Design.of(terms))
        small = replace(
            problem,
            spec=replace(problem.spec, levels=()),
            frame=replace(problem.frame, terms=rank),
            rows=replace(problem.rows.only(chunk), pulse=lambda: None),
        )
        narrow = replace(
            split,
            free=np.column_stack((split.free[:, 0], np.outer(split.free[:, 1:].any(axis=1), span.sizes > 0))),
            start=split.start[:, : 1 + rank],
            units=np.append(0.0, 1 / span.sizes),
            squares=np.ones(1 + rank),
            levels=(),
        )
        weights = start[:, rows.columns]
        along = weights * rows.units @ span.basis.T @ span.mixing.T * span.sizes
        phi = np.column_stack((start[:, 0] + weights @ rows.means, along))
        (path,) = together(small, [walk(small, narrow, phi, strengths, tolerance)])
        return [
            replace(
                each, theta=widened(each.theta), escape=None if each.escape is None else widened(each.escape)
            )
            for each in path
        ]
