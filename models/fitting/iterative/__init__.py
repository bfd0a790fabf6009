"""Fits that pass over the rows at every step."""
