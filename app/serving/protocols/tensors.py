"""The Open Inference Protocol's tensors travel as JSON or as bytes, and become arrays here."""

import math
import struct
from itertools import chain
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, SkipValidation, StrictInt

from app.core.errors import Problem, invalid
from app.core.schemas import Body

_DTYPES = {
    "BOOL": "?",
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")

Size = Annotated[StrictInt, Field(ge=0, lt=2**31)]
Values: TypeAlias = NDArray[Any] | list[Any]
"""A tensor's values, flat. An array holds only numbers; those in a list have yet to be judged."""


class Lenient(Body):
    """Clients add fields of their own, so unknown ones are ignored."""

    model_config = ConfigDict(extra="ignore")


class TensorParameters(Lenient):
    binary_data_size: Size | None = None
    binary_data: bool | None = None


class Tensor(Lenient):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Literal[*_DTYPES, "BYTES"]  # type: ignore[valid-type]
    data: SkipValidation[list[Any] | None] = None
    parameters: TensorParameters | None = None


def decode(tensors: list[Tensor], binary: memoryview) -> list[Values]:
    found = []
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            values = _from_json(tensor)
        elif size > len(binary):
            raise _bad(tensor, f"claims {size} bytes, and the body has {len(binary)} left")
        else:
            values = _from_bytes(tensor, binary[:size])
            binary = binary[size:]
        if len(values) != math.prod(tensor.shape):
            raise _bad(tensor, f"has {len(values)} values, which do not fill its shape {tensor.shape}")
        found.append(values)
    if binary:
        raise invalid("invalid_tensor", f"The body ends in {len(binary)} bytes that belong to no tensor.")
    return found


def encode(name: str, datatype: str, array: NDArray[Any], binary: bool) -> tuple[dict[str, Any], bytes]:
    """The result is the tensor's entry in the JSON, and its part of the bytes that follow the JSON."""
    entry = {"name": name, "datatype": datatype, "shape": array.shape}
    if not binary:
        return {**entry, "data": array.tolist() if datatype == "BYTES" else array.ravel()}, b""
    if datatype == "BYTES":
        texts = array.tolist()
        packed = {text: _LENGTH.pack(len(raw := text.encode())) + raw for text in set(texts)}
        data = b"".join(map(packed.__getitem__, texts))
    else:
        data = array.astype(_DTYPES[datatype], copy=False).tobytes()
    return {**entry, "parameters": {"binary_data_size": len(data)}}, data


def _from_json(tensor: Tensor) -> Values:
    values: Any = tensor.data
    if type(values) is np.ndarray:
        if values.ndim > 1:
            _require_shape(tensor, *values.shape)
        return values.ravel()
    if type(values) is not list:
        raise _bad(tensor, "has neither data, as a list, nor a binary_data_size")
    if not (values and type(values[0]) is list):
        return values
    if any(type(row) is not list or len(row) != len(values[0]) for row in values):
        raise _bad(tensor, "has rows of different lengths")
    _require_shape(tensor, len(values), len(values[0]))
    return list(chain.from_iterable(values))


def _require_shape(tensor: Tensor, rows: int, width: int) -> None:
    """Data that is nested in rows shows a shape of its own, which must be the stated one."""
    if [rows, width] not in (tensor.shape, [*tensor.shape, 1]):
        raise _bad(tensor, f"has {rows} rows of {width} values, which is not its shape {tensor.shape}")


def _from_bytes(tensor: Tensor, data: memoryview) -> Values:
    try:
        return _texts(data) if tensor.datatype == "BYTES" else _numbers(data, _DTYPES[tensor.datatype])
    except (ValueError, struct.error):
        whole = "UTF-8 texts, each after its 4-byte length" if tensor.datatype == "BYTES" else "values"
        raise _bad(tensor, f"has {len(data)} bytes, which are not whole {tensor.datatype} {whole}") from None


@np.errstate(invalid="ignore")  # Widening a signalling NaN gives a plain one: a missing value.
def _numbers(data: memoryview, dtype: str) -> Values:
    numbers = np.frombuffer(data, dtype)
    if numbers.dtype.kind == "f":
        return numbers.astype(float, copy=not numbers.flags.aligned)
    return numbers.tolist() if dtype == "?" else numbers


def _texts(data: memoryview) -> list[str]:
    texts = []
    at = 0
    while at < len(data):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(data, at)[0]
        texts.append(str(data[start:at], "utf-8"))
    if at > len(data):
        raise ValueError(at)
    return texts


def _bad(tensor: Tensor, fault: str) -> Problem:
    return invalid("invalid_tensor", f"The tensor {tensor.name[:200]!r} {fault}.")
