"""What is made of a fit: scores, warnings and the report."""
