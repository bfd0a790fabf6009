"""This module names the array types that the maths passes around."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic_core import CoreSchema, core_schema

if TYPE_CHECKING:
    from scipy.sparse import csr_array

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


class SparseRows(NamedTuple):
    """These are the three arrays of a matrix in compressed sparse row form."""

    values: Floats
    columns: Integers
    starts: Integers


def side_by_side(parts: Sequence[tuple[SparseRows, int]]) -> "csr_array":
    """Sparse matrices of the given widths are joined into one."""
    from scipy import sparse  # A worker that serves no spline and no text is spared its memory.

    matrices = [sparse.csr_array(tuple(rows), shape=(len(rows.starts) - 1, width)) for rows, width in parts]
    return sparse.hstack(matrices, format="csr") if matrices[1:] else matrices[0]


def weighted_sum(values: Floats, weights: Floats | None) -> Floats:
    """The sum runs over the rows, which are the first axis."""
    total: Floats = values.sum(axis=0) if weights is None else np.einsum("i...,i->...", values, weights)
    return total
