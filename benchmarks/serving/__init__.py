"""The serving benchmark: the load, the rival servers and the comparison."""
