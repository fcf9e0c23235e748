"""The Open Inference Protocol, by Triton's own client and by hand. `/predict` is the reference."""

import gzip
import json
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from engine.inference import PredictOptions
from tests.samples import blobs
from tests.server import ENDLESS, Server

X, Y = blobs()
ROW = {"name": "X", "shape": [1, 4], "datatype": "FP64", "data": [3, 0, 0, 0]}
JSON_LENGTH = "Inference-Header-Content-Length"
EVIDENCE = ["probabilities", "margins", "novelty"]


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def inputs(matrix, **options):
    tensor = triton.InferInput("any name", list(matrix.shape), np_to_triton_dtype(matrix.dtype))
    return [tensor.set_data_from_numpy(matrix, **options)]


def labels(result):
    found = result.as_numpy("predictions").tolist()
    return [label.decode() if isinstance(label, bytes) else label for label in found]


def infer(server, model, tensor=None, raw=None, headers=(), **request):
    """`tensor` changes `ROW`, and `raw` follows the JSON as its data."""
    binary = {} if raw is None else {"data": None, "parameters": {"binary_data_size": len(raw)}}
    head = json.dumps({"inputs": [ROW | binary | (tensor or {})]} | request).encode()
    headers = ({} if raw is None else {JSON_LENGTH: str(len(head))}) | dict(headers)
    path = f"/v2/models/{model['id']}/infer"
    return server.http.post(path, content=head + (raw or b""), headers=headers)


def assert_error(response, status, words=""):
    assert (response.status_code, list(response.json())) == (status, ["error"]), response.text
    assert response.headers["content-type"] == "application/json"
    assert words in response.json()["error"]


def test_health_and_metadata_answer_as_the_specification_has_them(server, client, model):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready(model["id"]) and not client.is_model_ready("nothing")
    about = client.get_server_metadata()
    assert (about["name"], about["extensions"]) == ("nearmargin", ["binary_tensor_data"])
    assert server.http.get("/v2/").json() == about
    assert client.get_model_metadata(model["id"]) == {
        "name": model["id"],
        "versions": [model["id"]],
        "platform": "nearmargin",
        "inputs": [{"name": "X", "datatype": "FP64", "shape": [-1, 4]}],
        "outputs": [
            {"name": "predictions", "datatype": "BYTES", "shape": [-1]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, 3]},
            {"name": "margins", "datatype": "FP64", "shape": [-1]},
            {"name": "novelty", "datatype": "FP64", "shape": [-1]},
        ],
    }


def test_the_clients_defaults_give_every_output_as_predict_does(server, client, model):
    result = client.infer(model["id"], inputs(X + 0.5), request_id="42")
    expected, answer = server.predict(model, X + 0.5, include=EVIDENCE), result.get_response()
    assert [output["name"] for output in answer["outputs"]] == ["predictions", *EVIDENCE]
    assert not any("data" in output for output in answer["outputs"])
    assert (answer["id"], answer["parameters"]) == ("42", {"guaranteed": False})
    assert labels(result) == expected["predictions"]
    assert json.loads(result.get_output("probabilities")["parameters"]["classes"]) == list("xyz")
    for name in EVIDENCE:
        assert result.as_numpy(name).tolist() == expected[name]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_every_numeric_datatype_is_read(server, client, model, dtype, binary):
    matrix = (np.abs(X) if dtype[0] == "u" else X).astype(dtype)[:20]
    result = client.infer(model["id"], inputs(matrix, binary_data=binary))
    expected = server.predict(model, matrix.astype(float), include=["margins"])
    assert result.as_numpy("margins").tolist() == expected["margins"]


def test_bf16_is_the_upper_half_of_fp32(server, model):
    raw = struct.pack("<4H", 0x4040, 0, 0, 0)  # 3.0
    expected = infer(server, model).json()
    assert infer(server, model, {"datatype": "BF16"}, raw).json() == expected


def test_data_may_be_flat_or_nested_and_hold_missing_values(server, model):
    rows = [[3, None, 0, 0], [-1.5, 2.6, 0, 0]]
    expected = server.predict(model, rows, include=["margins"])
    for data in (rows, rows[0] + rows[1]):
        outputs = infer(server, model, {"shape": [2, 4], "data": data}).json()["outputs"]
        assert (outputs[0]["data"], outputs[2]["data"]) == (["x", "y"], expected["margins"])


def test_only_the_outputs_asked_for_come_each_in_its_own_form(client, model):
    wanted = [
        triton.InferRequestedOutput("margins"),
        triton.InferRequestedOutput("predictions", binary_data=False),
    ]
    margins, predictions = client.infer(model["id"], inputs(X[:3]), outputs=wanted).get_response()[
        "outputs"
    ]
    assert margins["parameters"] == {"binary_data_size": 24}
    assert predictions == {
        "name": "predictions",
        "datatype": "BYTES",
        "shape": [3],
        "data": list("xyz"),
    }


def test_an_outputs_own_parameter_overrides_the_requests(server, model):
    wanted = [{"name": "predictions", "parameters": {"binary_data": False}}]
    response = infer(server, model, parameters={"binary_data_output": True}, outputs=wanted)
    assert JSON_LENGTH not in response.headers
    assert response.json()["outputs"][0]["data"] == ["x"]


def test_no_rows_give_empty_tensors(client, model):
    result = client.infer(model["id"], inputs(X[:0]))
    assert [output["shape"] for output in result.get_response()["outputs"]] == [
        [0],
        [0, 3],
        [0],
        [0],
    ]


def test_parameters_override_the_classifier_and_others_are_passed_over(server, client, model):
    rule = {"classifier": "knn", "k": 9}
    parameters = rule | {"classifier_params": '{"weights": "distance"}', "trace": "on"}
    result = client.infer(model["id"], inputs(X + 1), parameters=parameters, priority=1)
    rule |= {"classifier_params": {"weights": "distance"}, "include": ["probabilities"]}
    expected = server.predict(model, X + 1, **rule)["probabilities"]
    assert result.as_numpy("probabilities").tolist() == expected


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.0, "positive": "y"},
        {"class_weight": {"x": 0}},
        {"class_weight": '{"x": 0}'},
        {"missing_values": "3"},
    ],
)
def test_a_parameter_changes_the_decision_as_it_does_in_predict(server, options):
    labels = ["x" if label == 0 else "y" for label in Y]
    model, row = (
        server.train(X[:, :1], labels, algorithm="euclidean"),
        {"shape": [1, 1], "data": [3]},
    )
    assert infer(server, model, row).json()["outputs"][0]["data"] == ["x"]
    assert infer(server, model, row, parameters=options).json()["outputs"][0]["data"] == ["y"]


@pytest.mark.parametrize("name", PredictOptions.model_fields)
def test_no_option_of_predict_is_passed_over(server, model, name):
    """No option takes this value, so it is an error unless nothing reads it."""
    option = {name: [[{}]]}
    assert_error(infer(server, model, parameters=option), 422, name)
    assert_error(infer(server, model, **option), 422, name)
    assert_error(infer(server, model, {"parameters": option}), 422, name)
    assert_error(
        infer(server, model, outputs=[{"name": "margins", "parameters": option}]), 422, name
    )
    in_query = server.http.post(f"/v2/models/{model['id']}/infer?{name}=1", json={"inputs": [ROW]})
    assert_error(in_query, 422, name)


def test_an_alias_is_a_name_and_a_version_pins_its_model(server, client, model):
    server.http.put("/aliases/served", json={"model_id": model["id"]})
    for version in ("", "1", model["id"]):
        assert client.is_model_ready("served", version)
        assert client.get_model_metadata("served", version)["versions"] == [model["id"]]
        answer = client.infer("served", inputs(X[:1]), version).get_response()
        assert (answer["model_name"], answer["model_version"]) == ("served", model["id"])
    assert not client.is_model_ready("served", "2")
    with pytest.raises(InferenceServerException, match="no version '2'"):
        client.infer("served", inputs(X[:1]), "2")
    server.http.delete("/aliases/served")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_body_may_be_compressed(client, model, algorithm, binary):
    options = {f"{side}_compression_algorithm": algorithm for side in ("request", "response")}
    result = client.infer(model["id"], inputs(X[:3], binary_data=binary), **options)
    assert labels(result) == list("xyz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classes", "datatype", "expected"),
    [
        ([-1, 0, 2**62 + 1], "INT64", None),
        ([0.5, 1, 2], "FP64", None),
        ([True, False, False], "BOOL", None),
        (["é", "猫", "3"], "BYTES", None),
        ([True, 2, "a"], "BYTES", ["true", "2", "a"]),
        ([1, 2, 2**63 + 1], "BYTES", ["1", "2", str(2**63 + 1)]),
    ],
)
def test_labels_keep_their_type_where_they_share_one(server, client, classes, datatype, expected):
    model = server.train(X, [classes[code] for code in Y], "euclidean")
    for binary in (True, False):
        wanted = [triton.InferRequestedOutput("predictions", binary_data=binary)]
        result = client.infer(model["id"], inputs(X[:3]), outputs=wanted)
        assert result.get_output("predictions")["datatype"] == datatype
        assert labels(result) == (expected or classes)


def test_rows_with_categories_go_as_bytes(server, client):
    rows = [[at / 10, ["red", "grün"][at % 2]] for at in range(20)]
    model = server.train(rows, [at % 2 for at in range(20)], "euclidean", holdout=0)
    about = client.get_model_metadata(model["id"])
    assert (about["inputs"][0]["datatype"], about["outputs"][-1]["name"]) == ("BYTES", "margins")
    matrix = np.array([["0.35", "red"], ["", "grün"], ["0.5", "blue"]], object)
    for binary in (True, False):
        result = client.infer(model["id"], inputs(matrix, binary_data=binary))
        assert labels(result) == [0, 1, 1]
        warnings = json.loads(result.get_response()["parameters"]["warnings"])
        codes = [warning["code"] for warning in warnings]
        assert codes == ["unseen_category", "filled_missing", "unfamiliar_rows"]
    with pytest.raises(InferenceServerException, match="no output `novelty`"):
        client.infer(model["id"], inputs(matrix), outputs=[triton.InferRequestedOutput("novelty")])


TEXT = {"datatype": "BYTES"}


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        ({"inputs": []}, 422, "one input"),
        ({"inputs": [ROW, ROW]}, 422, "one input"),
        ({"tensor": {"shape": [4]}}, 422, "[rows, features]"),
        ({"tensor": {"shape": [-1, 4]}}, 422, "shape"),
        ({"tensor": {"shape": [2, 2]}}, 422, "has 4 features"),
        ({"tensor": {"shape": [0, 2**63], "data": []}}, 422, "has 4 features"),
        ({"tensor": {"shape": [2**60, 4]}}, 413, "NEARMARGIN_MAX_PREDICT_ROWS"),
        ({"tensor": {"shape": [10**6, 4]}}, 422, "4,000,000 elements"),
        ({"tensor": {"datatype": "FP128"}}, 422, "FP64"),
        ({"tensor": {"datatype": "INT32", "data": [1, 2, 3.5, 4]}}, 422, "Row 0, column 2"),
        ({"tensor": {"data": [1, "2", 3, 4]}}, 422, "Row 0, column 1"),
        ({"tensor": {"data": [1, [2], 3, 4]}}, 422, "Row 0, column 1"),
        ({"tensor": {"data": [[1, 2], [3, 4]]}}, 422, "Row 0"),
        ({"tensor": {"data": "1234"}}, 422, "`data`"),
        ({"tensor": TEXT | {"data": ["1", "2", "many", "4"]}}, 422, "'many'"),
        ({"tensor": {"parameters": {"binary_data_size": 32}}}, 400, JSON_LENGTH),
        ({"raw": bytes(31)}, 422, "32 bytes"),
        ({"raw": bytes(32), "tensor": {"data": [1, 2, 3, 4]}}, 422, "both"),
        ({"raw": np.full(4, np.inf).tobytes()}, 422, "finite"),
        ({"raw": b"\xff\xff\xff\xff1", "tensor": TEXT}, 400, "past the end"),
        ({"raw": b"\x01\0\0\0\xff" * 4, "tensor": TEXT}, 422, "UTF-8"),
        ({"raw": bytes(12), "tensor": TEXT}, 422, "4 elements"),
        ({"raw": bytes(20), "tensor": TEXT}, 422, "16 bytes"),
        ({"headers": {JSON_LENGTH: "-1"}}, 400, JSON_LENGTH),
        ({"headers": {JSON_LENGTH: "9999"}}, 400, JSON_LENGTH),
        ({"headers": {JSON_LENGTH: "9"}}, 400, "not valid JSON"),
        ({"headers": {"Content-Encoding": "gzip"}}, 400, "damaged"),
        ({"headers": {"Content-Encoding": "br"}}, 400, "gzip, deflate"),
        ({"outputs": [{"name": "labels"}]}, 422, "predictions"),
        ({"parameters": {"min_probability": 0.9}}, 422, "cannot hold null"),
        ({"parameters": {"k": 3}}, 422, "`k` must be 1"),
        ({"parameters": {"classifier_params": "{"}}, 422, "JSON text"),
        ({"id": 42}, 422, "`id`"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, model, sent, status, words):
    assert_error(infer(server, model, **sent), status, words)


def test_errors_before_any_route_have_the_protocols_form(server):
    assert_error(server.http.get("/v2/nothing"), 404)
    assert_error(server.http.get("/v2/models/nothing"), 404, "nothing")
    assert_error(wrong := server.http.get("/v2/models/nothing/infer"), 405)
    assert wrong.headers["allow"] == "POST"
    assert server.http.get("/v2x").json()["code"] == "not_found"


@pytest.mark.slow
def test_a_model_that_is_training_is_not_ready(server, client):
    model = {"id": server.submit(X, Y, **ENDLESS)}
    assert not client.is_model_ready(model["id"])
    assert_error(infer(server, model), 409)
    server.http.delete(f"/models/{model['id']}")


@pytest.mark.slow
@pytest.mark.parametrize("compression", [None, "deflate"])
def test_a_large_request_holds_up_no_other(server, client, model, compression):
    body = json.dumps({"inputs": [ROW | {"shape": [450_000, 4], "data": X.tolist() * 5000}]})
    content = zlib.compress(body.encode(), 1) if compression else body
    headers, waits = {"Content-Encoding": compression or "identity"}, []
    with ThreadPoolExecutor(1) as pool:
        path = f"/v2/models/{model['id']}/infer"
        large = pool.submit(server.http.post, path, content=content, headers=headers)
        while not large.done():
            started = time.monotonic()
            assert client.is_server_live()
            waits.append(time.monotonic() - started)
            time.sleep(0.02)
    assert large.result().json()["outputs"][0]["data"] == list("xyz") * 150_000
    assert max(waits) < 1


@pytest.mark.slow
def test_keys_and_limits_hold(tmp_path):
    limits = {"max_json_bytes": 20_000, "max_file_bytes": 40_000, "max_predict_rows": 100}
    with (
        Server(tmp_path, api_keys="mine:write,yours:predict", **limits) as server,
        triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client,
    ):
        server.http.headers["Authorization"] = "Bearer mine"
        model, key = server.train(X, Y), {"Authorization": "Bearer yours"}
        assert client.is_model_ready(model["id"], headers=key)
        assert not client.is_model_ready(model["id"])
        assert labels(client.infer(model["id"], inputs(X[:3]), headers=key)) == [0, 1, 2]
        with pytest.raises(InferenceServerException, match=r"\[401\] Send a valid API key"):
            client.infer(model["id"], inputs(X[:3]))
        with pytest.raises(InferenceServerException, match=r"\[403\]"):
            client.get_model_metadata(model["id"], headers=key)

        assert_error(infer(server, model, {"shape": [101, 4]}, bytes(3232)), 413, "PREDICT_ROWS")
        assert_error(infer(server, model, raw=bytes(50_000)), 413, "MAX_FILE_BYTES")
        assert_error(infer(server, model, id="a" * 30_000), 413, "MAX_JSON_BYTES")
        assert_error(infer(server, model, raw=bytes(32), id="a" * 30_000), 413, "MAX_JSON_BYTES")
        path, packed = f"/v2/models/{model['id']}/infer", gzip.compress(b" " * 10**7)
        for content, status, words in ((packed, 413, "MAX_JSON"), (packed[:25], 400, "cut off")):
            response = server.http.post(path, content=content, headers={"Content-Encoding": "gzip"})
            assert_error(response, status, words)
