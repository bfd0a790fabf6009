"""Real parts for tests and benchmarks to drive."""
