"""Solvers that see their rows only as blocks to sum over.

Callers give `fit` a `specification` and some `blocks`, and get a `result`. On the way `rows` reads the
blocks, `objective` says what to minimise, a `direct` or an `iterative` method does so with `algebra`'s help,
and `reporting` describes the answer.
"""
