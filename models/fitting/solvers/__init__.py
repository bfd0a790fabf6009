"""The solvers minimise a problem's objective. `selection.py` says which of them runs."""
