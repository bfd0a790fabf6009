"""A family says how a model's linear scores describe its target. `base.Family` is the interface.

Serving workers load this package, so it imports only NumPy and `scipy.special`.
"""
