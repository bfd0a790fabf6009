"""Whether one caller can stall the others."""
