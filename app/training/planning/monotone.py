"""A monotone constraint is accepted only where the fit can guarantee it."""

from collections.abc import Sequence

from app.core.errors import invalid
from app.training.schemas import TrainingRequest
from models.families.base import Family
from models.features import AnyFeature
from models.features.number import Number

_SIGNS = {"increasing": 1, "decreasing": -1}


def monotone_signs(request: TrainingRequest, inputs: Sequence[AnyFeature], family: Family) -> dict[int, int]:
    """The result has the sign of each monotone input's effect, by the input's position."""
    asked = request.monotone or {}
    if asked and family.coupled_outputs:
        detail = (
            "`monotone` needs one prediction to constrain, and a softmax has one for each of its classes."
        )
        raise invalid("inapplicable_field", detail)
    multiplied = {name for group in request.interactions or () for name in group}
    for input in inputs:
        if input.name not in asked:
            continue
        if not isinstance(input, Number):
            raise invalid(
                "not_a_number", f"`monotone` needs numbers, and {input.name!r} is a {input.type} input."
            )
        if input.name in multiplied or (request.degree > 1 and input.is_continuous):
            detail = (
                f"A power or product of {input.name!r} could turn its effect round, despite `monotone`. "
                'Drop `degree` and its `interactions`; `"terms": "auto"` gives it a monotone curve.'
            )
            raise invalid("invalid_request", detail)
    return {at: _SIGNS[asked[input.name]] for at, input in enumerate(inputs) if input.name in asked}
