"""Solving with a matrix that may be singular, with or without an L1 penalty."""
