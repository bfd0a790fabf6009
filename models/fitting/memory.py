"""How much memory a fit needs, known before it starts."""

from models.fitting.specification import Specification


def memory_needed(spec: Specification, rows: int, terms: int) -> int:
    """Peak bytes beyond the source's own blocks, for `terms` dense terms."""
    raise NotImplementedError
