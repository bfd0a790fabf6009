"""This package fits a family to rows that it sees only as blocks to sum over. Start reading at `fit.py`.

A *term* is a dense input, and a *column* is a term or a level of a category. Solvers work on θ (`theta`), the
standardised weights, whose shape is [outputs, width]: the intercept comes first, then terms, then levels.
"""
