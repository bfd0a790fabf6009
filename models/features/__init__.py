"""Features turn the values that callers send into the terms of a linear model."""
