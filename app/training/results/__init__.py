"""A finished fit gives a model, its scores and metrics, its warnings and its report."""
