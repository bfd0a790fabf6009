"""Fuzzes the inference protocol's tensors: python -m tests.fuzz.binary_tensors [seconds]

Any body must give a refusal or an answer whose tensors fill their shapes. Sound tensors, as bytes or as JSON,
must get the answer that linserve's own protocol gives for the same values.
"""

import json
import struct
import sys

import numpy as np

from app.serving.protocols.open_inference import OpenInference
from tests.fuzz import prediction_body
from tests.fuzz.serving import ODD, PLAIN, TEXTS, damage, run, unless_refused

DTYPES = {"BOOL": "?", "INT8": "i1", "UINT16": "<u2", "INT32": "<i4", "INT64": "<i8", "UINT64": "<u8"}
DTYPES |= {"FP16": "<f2", "FP32": "<f4", "FP64": "<f8"}
USUAL = {"number": "FP64", "boolean": "BOOL", "category": "BYTES"}
LENGTH = b"inference-header-content-length"


def tensor(chance, name, shape, kind):
    """Its entry, its bytes and its values."""
    count, odd = int(np.prod(shape)), chance.random() < 0.2
    datatype = chance.choice([*DTYPES, "BYTES"]) if odd else USUAL[kind]
    if datatype == "BYTES":
        values = chance.choices(
            [text for text in TEXTS if text != "\ud800"] if odd else PLAIN["category"], k=count
        )
        data = b"".join(struct.pack("<I", len(raw)) + raw for raw in map(str.encode, values))
    else:
        dtype = np.dtype(DTYPES[datatype])
        plain = np.array(chance.choices(PLAIN["boolean" if kind == "boolean" else "number"], k=count))
        data = (
            chance.randbytes(count * dtype.itemsize)
            if odd and chance.random() < 0.5
            else plain.astype(dtype).tobytes()
        )
        values = [None if value != value else value for value in np.frombuffer(data, dtype).tolist()]
    entry = {"name": name, "shape": shape, "datatype": datatype}
    if chance.random() < 0.25:
        return entry | {"data": values}, b"", values
    return entry | {"parameters": {"binary_data_size": len(data)}}, data, values


def ask(snapshot, body, length):
    """The probabilities, or a regression's predictions."""
    reply = unless_refused(OpenInference(), snapshot, body, {LENGTH: length})
    if reply is None:
        return None
    split = int(dict(reply[1]).get(LENGTH, len(reply[0])))
    data, numbers = reply[0][split:], np.zeros(0)
    for output in json.loads(reply[0][:split])["outputs"]:
        size = output.get("parameters", {}).get("binary_data_size", 0)
        own, data = data[:size], data[size:]
        if output["datatype"] == "FP64":
            numbers = np.reshape(np.frombuffer(own) if size else output["data"], output["shape"])
            assert np.isfinite(numbers).all(), body
    assert not data, body
    return numbers


def spoil(chance, entry):
    sizes = [0, 1, 2, 3, 4, 8, -1, 2**31 - 1, 2**40]
    entry |= chance.choice(
        [
            {"shape": chance.choices(sizes, k=chance.randrange(4))},
            {"shape": [0, chance.choice(sizes)], "data": [], "parameters": None},
            {"parameters": {"binary_data_size": chance.choice(sizes)}},
            {"datatype": chance.choice([*DTYPES, "BYTES"])},
            {
                "data": [[chance.choice(ODD)] * chance.randint(0, 4)] * chance.randint(1, 4),
                "parameters": None,
            },
            {chance.choice(["name", "shape", "datatype", "data", "parameters"]): chance.choice(ODD)},
        ]
    )


def check(chance, snapshot):
    inputs, count = snapshot.scorer.reader.inputs, chance.choice([1, 1, 2, 4, 40, 600])
    if chance.random() < 0.3:
        tensors = [tensor(chance, "x", [count, len(inputs)], "number")]
        rows = [tensors[0][2][at : at + len(inputs)] for at in range(0, count * len(inputs), len(inputs))]
    else:
        tensors = [
            tensor(chance, each.name, chance.choice([[count], [count, 1]]), each.type) for each in inputs
        ]
        rows = list(zip(*(values for _, _, values in tensors), strict=True))
    fault = chance.choice([None, None, "entry", "bytes", "length"])
    if fault == "entry":
        spoil(chance, chance.choice(tensors)[0])
    wishes = {"parameters": {"binary_data_output": chance.random() < 0.5}}
    head = json.dumps({"inputs": [entry for entry, _, _ in tensors], **wishes}).encode()
    body, length = head + b"".join(data for _, data, _ in tensors), b"%d" % len(head)
    found = ask(
        snapshot,
        damage(chance, body) if fault == "bytes" else body,
        damage(chance, length) if fault == "length" else length,
    )
    # JSON cannot spell an infinity, which a category takes for an unseen level.
    if fault is None and not any(value in (np.inf, -np.inf) for row in rows for value in row):
        expected = prediction_body.ask(snapshot, prediction_body.encode(rows))
        assert (found is None) == (expected is None), body
        if found is not None:
            np.testing.assert_allclose(found, expected, 1e-9, 1e-12, err_msg=str(body))
    return found is not None


if __name__ == "__main__":
    run(check, *sys.argv[1:] or [600])
