"""Regressions that are solved from one summary of the rows."""
