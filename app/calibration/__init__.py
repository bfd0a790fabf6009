"""Calibration corrects a two-class model's probabilities on new outcomes, and stores that as a new model."""
