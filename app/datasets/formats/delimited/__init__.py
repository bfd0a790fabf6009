"""Delimited text. A dialect is found, quotes are made standard, and Arrow's CSV parser splits the cells."""
