"""This package is `"terms": "auto"`: a generalised additive model, with pairs, whose penalties are learnt.

`knots` lays a curve over each input, and `pairs` finds the pairs of inputs that help. `prior` says which
weights share a penalty, and `fit` learns the weights and the penalties together. Start reading at `fit.py`.
"""
