"""This package fits a family to rows that it sees only as blocks to sum over. Start reading at `fit.py`.

Solvers work on θ (`theta`), the standardised weights, whose shape is [outputs, width]. Its *columns* are the
intercept, the dense *terms*, and then the sparse ones: the basis terms of splines and texts, and the levels.
"""
