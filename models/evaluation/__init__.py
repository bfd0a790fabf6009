"""Evaluation says how good a model is, why it answers as it does, and whether its inputs have drifted."""
