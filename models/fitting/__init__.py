"""Solvers that see their rows only as blocks to sum over."""
