"""The Open Inference Protocol's tensors, as JSON or as bytes, to and from arrays."""

import math
import struct
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, StrictInt

from app.core.errors import Problem, invalid

_DTYPES = {
    "BOOL": "?",
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")

Size = Annotated[StrictInt, Field(ge=0, lt=2**31)]


class TensorParameters(BaseModel):
    binary_data_size: Size | None = None
    binary_data: bool | None = None


class Tensor(BaseModel):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Literal[*_DTYPES, "BYTES"]  # type: ignore[valid-type]
    data: list[Any] | None = None
    parameters: TensorParameters | None = None


def decode(tensors: list[Tensor], binary: memoryview) -> list[NDArray[Any]]:
    """Binary numbers come as numbers. All else stays as objects, for the reader of values to judge."""
    arrays = []
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            values = _from_json(tensor)
        elif size > len(binary):
            raise _bad(tensor, f"claims {size} bytes, and the body has {len(binary)} left")
        else:
            values, binary = _from_bytes(tensor, binary[:size]), binary[size:]
        if len(values) != math.prod(tensor.shape):
            raise _bad(tensor, f"has {len(values)} values, which do not fill its shape {tensor.shape}")
        arrays.append(values.reshape(tensor.shape))
    if binary:
        raise invalid("invalid_tensor", f"The body ends in {len(binary)} bytes that belong to no tensor.")
    return arrays


def encode(name: str, datatype: str, array: NDArray[Any], binary: bool) -> tuple[dict[str, Any], bytes]:
    """A tensor's entry in the JSON, and its part of the bytes after that."""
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


def _from_json(tensor: Tensor) -> NDArray[Any]:
    values = tensor.data
    if values is None:
        raise _bad(tensor, "has neither data nor a binary_data_size")
    if values and type(values[0]) is list:
        if any(type(row) is not list or len(row) != len(values[0]) for row in values):
            raise _bad(tensor, "has rows of different lengths")
        values = [value for row in values for value in row]
    return np.fromiter(values, object, len(values))


def _from_bytes(tensor: Tensor, data: memoryview) -> NDArray[Any]:
    try:
        if tensor.datatype != "BYTES":
            return np.frombuffer(data, _DTYPES[tensor.datatype])
        texts, at = [], 0
        while at < len(data):
            start = at + _LENGTH.size
            at = start + _LENGTH.unpack_from(data, at)[0]
            texts.append(str(data[start:at], "utf-8"))
        if at == len(data):
            return np.fromiter(texts, object, len(texts))
    except (ValueError, struct.error):
        pass
    whole = "UTF-8 texts, each after its 4-byte length" if tensor.datatype == "BYTES" else "values"
    raise _bad(tensor, f"has {len(data)} bytes, which are not whole {tensor.datatype} {whole}")


def _bad(tensor: Tensor, fault: str) -> Problem:
    return invalid("invalid_tensor", f"The tensor {tensor.name[:200]!r} {fault}.")
