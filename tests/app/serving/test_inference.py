"""The Open Inference Protocol on the wire: every kind of model, and tensors that are wrong."""

import json
import struct

import numpy as np
import pytest

from tests.support.service import ok

LINE = {"kind": "linear", "inputs": ["a", "b"], "coefficients": [3.2, -1.1], "intercept": 12}
COIN = {**LINE, "kind": "logistic", "coefficients": [1, 0], "intercept": 0}
THREE = {**LINE, "coefficients": [[1, 0], [0, 1], [0, 0]], "intercept": [0, 0, 0]}
ROWS = [[30, 2], [-1, 0.5], [0, 0]]


def deploy(api, document, **fields):
    name = api.deploy(ok(api.post("/v1/models", json=document)), **fields).rpartition("/")[2]
    return f"/v2/models/{name}"


def tensor(data=None, shape=(3, 2), datatype="FP64", name="x", size=None):
    given = {"data": data} if size is None else {"parameters": {"binary_data_size": size}}
    return {"name": name, "shape": shape, "datatype": datatype, **given}


def infer(api, path, inputs, binary=None, **fields):
    head = json.dumps({"inputs": inputs, **fields}).encode()
    headers = {} if binary is None else {"Inference-Header-Content-Length": str(len(head))}
    return api.post(f"{path}/infer", content=head + (binary or b""), headers=headers)


def refused(answer, status, mention=""):
    """The protocol's clients look for the cause under "error"."""
    assert answer.status_code == status, answer.text
    assert answer.headers["content-type"] == "application/json"
    assert mention in answer.json()["error"]


@pytest.fixture(scope="module")
def line(api):
    return deploy(api, LINE)


@pytest.mark.parametrize(
    ("document", "fields", "datatype", "expected"),
    [
        (LINE, {}, "FP64", pytest.approx([105.8, 8.25, 12])),
        ({**COIN, "classes": ["no", "yes"]}, {}, "BYTES", ["yes", "no", "yes"]),
        ({**COIN, "classes": [2, 7]}, {"threshold": 0.6}, "INT64", [7, 2, 2]),
        ({**COIN, "classes": [False, True]}, {}, "BOOL", [True, False, True]),
        ({**THREE, "kind": "softmax", "classes": [4, 5, 6]}, {}, "INT64", [4, 5, 4]),
        ({**THREE, "kind": "softmax", "classes": [4, 5, 6]}, {"threshold": 0.5}, "INT64", [4, 5, -1]),
        ({**THREE, "kind": "softmax", "classes": [-1, 0, 1]}, {"threshold": 0.5}, "INT64", [-1, 0, -2]),
        ({**THREE, "kind": "softmax", "classes": [0.5, 1, 2]}, {"threshold": 0.5}, "FP64", [0.5, 1, -1]),
        ({**THREE, "kind": "softmax", "classes": list("pqr")}, {"threshold": 0.5}, "BYTES", ["p", "q", ""]),
        ({**COIN, "kind": "softmax", "classes": [False, True]}, {}, "BYTES", ["True", "False", "False"]),
        ({**THREE, "kind": "multilabel", "classes": list("pqr")}, {}, "BOOL", [1, 1, 1, 0, 1, 1, 1, 1, 1]),
    ],
)
def test_each_kind_answers_as_its_metadata_says(api, document, fields, datatype, expected):
    path = deploy(api, document, **fields)
    answer = ok(infer(api, path, [tensor(ROWS)], id="r1"))
    assert (answer["id"], answer["outputs"][0]["datatype"]) == ("r1", datatype)
    assert answer["outputs"][0]["data"] == expected
    promised = [
        (each["name"], each["datatype"], [3, *each["shape"][1:]]) for each in ok(api.get(path))["outputs"]
    ]
    assert [(each["name"], each["datatype"], each["shape"]) for each in answer["outputs"]] == promised


@pytest.mark.parametrize(
    ("datatype", "dtype"), [("FP16", "<f2"), ("FP32", "<f4"), ("INT8", "i1"), ("UINT64", "<u8")]
)
def test_binary_numbers_of_any_width_are_read(api, line, datatype, dtype):
    data = np.array([30, 2], dtype).tobytes()
    answer = ok(infer(api, line, [tensor(shape=[1, 2], datatype=datatype, size=len(data))], data))
    assert answer["outputs"][0]["data"] == [pytest.approx(105.8)]


def test_columns_are_matched_by_name_and_may_mix_json_with_bytes(api, line):
    columns = [
        tensor(shape=[1], name="b", size=8),
        tensor(["x"], [1, 1], "BYTES", "other"),
        tensor([30], [1], name="a"),
    ]
    assert ok(infer(api, line, columns, struct.pack("<d", 2)))["outputs"][0]["data"] == [pytest.approx(105.8)]


def test_large_json_tensors_answer_as_small_ones_do(api, line):
    x = np.random.default_rng(0).normal(size=(500, 2))
    columns = [tensor(values, [500], name=name) for name, values in zip("ab", x.T.tolist(), strict=True)]
    for inputs in [tensor(x.ravel().tolist(), x.shape)], [tensor(x.tolist(), x.shape)], columns:
        assert ok(infer(api, line, inputs))["outputs"][0]["data"] == pytest.approx(x @ [3.2, -1.1] + 12)
    for last, mention in ([1, [2]], "is [2]"), ([[], [1, 2]], "is []"), ([1, True], "is True"):
        refused(infer(api, line, [tensor(x.ravel().tolist() + last, [501, 2])]), 422, mention)


def test_a_moved_threshold_shows_in_the_next_answer(api):
    path = deploy(api, {**COIN, "classes": [0, 1]})
    ok(api.patch(path.replace("v2/models", "v1/deployments"), json={"threshold": 0.2}))
    answer = ok(infer(api, path, [tensor(ROWS)], outputs=[{"name": "predict"}]))
    assert (answer["parameters"]["threshold"], answer["parameters"]["revision"]) == (0.2, 2)
    assert [output["data"] for output in answer["outputs"]] == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("inputs", "binary", "mention"),
    [
        ([], None, "inputs"),
        ([tensor()], None, "neither data"),
        ([tensor([1, 2, 3])], None, "3 values"),
        ([tensor([[1, 2], [3]])], None, "different lengths"),
        ([tensor([1, 2, 3], [1, 3])], None, "[rows, 2]"),
        ([tensor([], [0, 2])], None, "no rows"),
        ([tensor([1, 2], [-1, 2])], None, "shape"),
        ([tensor([1, 2], [1, 1, 2])], None, "shape"),
        ([tensor([1, 2], [2**31 - 1, 2**31 - 1])], None, "do not fill"),
        ([tensor([1, 2], [1, 2], "FP128")], None, "datatype"),
        ([tensor([1, "two"], [1, 2])], None, "'b' is 'two'"),
        ([tensor([1, [2]], [1, 2])], None, "'b'"),
        ([tensor([1, None], [1, 2])], None, "'b' is missing"),
        ([tensor([1], [1], name="a"), tensor([1], [1], name="B")], None, "'b'"),
        ([tensor([1], [1], name="a"), tensor([1], [1], name="a")], None, "own names"),
        ([tensor([1], [1], name="a"), tensor([1, 2], [2], name="b")], None, "one shape"),
        ([tensor([1], [1], name="a"), tensor([{}], [1], name="b")], None, "'b'"),
        ([tensor(shape=[1, 2], size=16)], bytes(8), "claims 16"),
        ([tensor(shape=[1, 2], size=16)], bytes(20), "4 bytes"),
        ([tensor(shape=[1, 2], size=15)], bytes(15), "not whole"),
        ([tensor(shape=[1, 2], size=16)], struct.pack("<2d", 1, np.inf), "'b' is inf"),
        ([tensor(shape=[1, 2], size=16)], struct.pack("<2d", 1, np.nan), "'b' is missing"),
        ([tensor(shape=[1, 2], size=16)], struct.pack("<2d", 1e308, 1), "too large"),
        ([tensor(shape=[1, 2], datatype="BYTES", size=5)], b"\xff\xff\xff\xff1", "4-byte length"),
        ([tensor(shape=[1, 2], datatype="BYTES", size=10)], b"\1\0\0\0001\1\0\0\0\xff", "UTF-8"),
    ],
)
def test_a_bad_tensor_is_refused_where_clients_look(api, line, inputs, binary, mention):
    refused(infer(api, line, inputs, binary), 422, mention)


@pytest.mark.parametrize("length", ["-1", "x", "999"])
def test_a_wrong_header_length_is_refused(api, line, length):
    answer = api.post(f"{line}/infer", content=b"{}", headers={"Inference-Header-Content-Length": length})
    refused(answer, 422, "Inference-Header-Content-Length")


def test_a_regression_has_no_probabilities(api, line):
    refused(infer(api, line, [tensor(ROWS)], outputs=[{"name": "predict_proba"}]), 422, "predict_proba")


def test_a_key_is_needed_and_kept_to_its_deployments(api, line):
    key = ok(api.post("/v1/keys", json={"name": "app", "role": "predict", "deployments": ["another"]}))["key"]
    for header, status in [("", 401), (f"Bearer {key}", 403)]:
        headers = {"Authorization": header}
        refused(api.post(f"{line}/infer", json={"inputs": [tensor(ROWS)]}, headers=headers), status)
        refused(api.get(line, headers=headers), status)


def test_an_answer_names_no_version_as_no_path_takes_one(api, line):
    assert "model_version" not in ok(infer(api, line, [tensor(ROWS)]))


@pytest.mark.parametrize("repeats", [1, 500], ids=["small", "large"])
def test_a_tensor_that_is_not_what_it_says_is_refused(api, line, repeats):
    refused(infer(api, line, [tensor([30, 2], [2], name="a")]), 422, "'b'")
    transposed = [[1.5, 2.5, 3.5] * repeats] * 2
    refused(infer(api, line, [tensor(transposed, [3 * repeats, 2])]), 422, "not its shape")


@pytest.mark.parametrize("repeats", [1, 20])
def test_fractional_levels_are_found_in_a_float32_tensor(api, repeats):
    table = "k,y\n" + "0.1,10\n0.2,20\n0.7,90\n" * 4
    model = api.train(table, "y", "linear", categorical=["k"], test_size=0, folds=0)
    path = "/v2/models/" + api.deploy(model).rpartition("/")[2]
    levels = np.array([0.1, 0.2, 0.7] * repeats, "<f4")
    binary = tensor(shape=[len(levels)], datatype="FP32", name="k", size=levels.nbytes)
    as_json = tensor(levels.tolist(), [len(levels)], "FP32", "k")
    for answer in (infer(api, path, [binary], levels.tobytes()), infer(api, path, [as_json])):
        assert ok(answer)["outputs"][0]["data"] == pytest.approx([10, 20, 90] * repeats)
