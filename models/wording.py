"""Many messages need a short list of values, or a guess at what a misspelt name meant."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def listing(values: Sequence[object], most: int = 10) -> str:
    shown = [repr(value) for value in values[:most]]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if shown[1:] else "".join(shown)


def nearest(name: str, others: Iterable[str]) -> str | None:
    """The result is the other name that is spelt most like `name`, or None if none is near."""
    folded = {other.casefold(): other for other in others}
    near = get_close_matches(name.casefold(), folded, n=1)
    return folded[near[0]] if near else None
