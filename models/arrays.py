"""This module names the array types that the maths passes around."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic_core import CoreSchema, core_schema

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]


class _AsRows:
    """This annotation tells pydantic to read and write a matrix as a list of rows."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        row = core_schema.list_schema(core_schema.float_schema(allow_inf_nan=False))
        rows = core_schema.list_schema(row)
        writing = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist, return_schema=rows)
        return core_schema.no_info_wrap_validator_function(cls._read, rows, serialization=writing)

    @staticmethod
    def _read(given: Any, validate: core_schema.ValidatorFunctionWrapHandler) -> Any:
        if isinstance(given, np.ndarray):
            return given
        rows = validate(given)
        if len(set(map(len, rows))) != 1:
            raise ValueError("should be one or more rows of the same length")
        return np.array(rows)


Matrix: TypeAlias = Annotated[Floats, _AsRows]


def weighted_sum(values: Floats, weights: Floats | None) -> Floats:
    """The sum runs over the rows, which are the first axis."""
    total: Floats = values.sum(axis=0) if weights is None else np.einsum("i...,i->...", values, weights)
    return total
