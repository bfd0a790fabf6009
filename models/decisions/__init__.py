"""Decisions turn probabilities into verdicts: policies, the rules that set them, and their effects."""
