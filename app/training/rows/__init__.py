"""This package reads a dataset's rows, splits them, and encodes them for a fit."""
