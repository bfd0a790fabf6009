"""The powers and products that a degree and some interactions stand for."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement, product

from models.encoder import Factor, Product
from models.inputs import Input, Number


def polynomial_terms(numbers: int, degree: int) -> int:
    """How many there are, the numbers themselves included, without making them."""
    return math.comb(numbers + degree, degree) - 1


def products(
    inputs: Sequence[Input], degree: int, interactions: Sequence[Sequence[str]], bases: Mapping[str, int]
) -> tuple[Product, ...]:
    """An interaction with a category has a term for each level but the one in `bases`, if any."""
    positions = {input.name: at for at, input in enumerate(inputs)}
    numbers = [at for at, input in enumerate(inputs) if input.type == "number"]
    groups = [
        group for size in range(2, degree + 1) for group in combinations_with_replacement(numbers, size)
    ]
    groups += [tuple(positions[name] for name in names) for names in interactions]
    terms: dict[frozenset[Factor], Product] = {}
    for group in groups:
        for term in product(
            *(_factors(inputs[at], at, power, bases) for at, power in Counter(group).items())
        ):
            terms.setdefault(frozenset(term), term)
    return tuple(terms.values())


def _factors(input: Input, at: int, power: int, bases: Mapping[str, int]) -> list[Factor]:
    if isinstance(input, Number):
        return [Factor(at, power)]
    return [Factor(at, level=level) for level in range(len(input.levels)) if level != bases.get(input.name)]
