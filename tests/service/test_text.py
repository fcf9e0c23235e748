import shutil

import pytest

from tests.hub import assert_only_the_default_was_downloaded, encoder_folder, mock_hub, new_machine
from tests.samples import ROOT
from tests.server import Server, assert_problem, until

MESSAGES = (ROOT / "examples/messages.csv").read_bytes()
ASKED = {"X": ["my order has not turned up"], "include": ["probabilities"]}

pytestmark = pytest.mark.slow


def test_a_replica_with_no_hub_takes_the_encoder_from_the_store(tmp_path):
    with Server(tmp_path) as server:
        assert not (server.data_dir / "text").exists()
        model = server.http.post("/models?wait=100", content=MESSAGES).json()
        path = f"/models/{model['id']}"
        before = server.http.post(f"{path}/predict", json=ASKED).json()
        assert before["predictions"] == ["delivery"]
        assert len(model["text_model"]["revision"]) == 40
        refused = server.http.post("/models?text_model=a/b", content=MESSAGES)
        assert_problem(refused, 422, "invalid_option", "text_model")

        many = "".join(f"this is message {n} of a very long table,{n % 2}\n" for n in range(30_000))
        job = server.http.post("/models", content=f"text,label\n{many}").json()["id"]
        until(lambda: server.get(job)["progress"]["stage"] == "embedding")
        assert server.http.post(f"/models/{job}/cancel").json()["status"] == "cancelled"
        until(lambda: not server.fits(), 10)

    shutil.rmtree(server.data_dir / "text")  # as on another replica
    server.variables |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-hub")}
    with server:
        assert server.http.post(f"{path}/predict", json=ASKED).json() == before
        shutil.rmtree(server.data_dir / "text")
        added = {"X": ["my box is lost somewhere"], "y": ["delivery"], "relearn": True}
        child = server.http.post(f"{path}/examples?wait=100", json=added).json()
        assert child["text_model"] == model["text_model"]
        shutil.rmtree(server.data_dir / "text")
        fresh = server.http.post("/models?wait=100", content=MESSAGES).json()
        assert fresh["text_model"] == model["text_model"]
        assert sum(file.name.startswith("text-") for file in server.stored()) == 1


def test_the_first_text_sends_nothing_but_the_download(tmp_path):
    with (
        mock_hub(encoder_folder(tmp_path / "encoder")) as (address, requests),
        Server(tmp_path, variables=new_machine(tmp_path / "home", address)) as server,
    ):
        model = server.http.post("/models?wait=100", content=MESSAGES).json()
        assert server.predict(model, ASKED["X"])["predictions"] == ["delivery"]
    assert_only_the_default_was_downloaded(requests, tmp_path / "home")


def test_with_no_hub_a_folder_in_the_encoder_directory_is_used_or_refused(tmp_path):
    no_hub = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-hub")}
    settings = {
        "text_dir": tmp_path / "text",
        "text_models": "Xenova/all-MiniLM-L6-v2,somebody/dense",
    }
    with Server(tmp_path, variables=no_hub, **settings) as server:
        plain = server.http.post("/models?wait=100", content=MESSAGES).json()
        assert plain["text_model"] is None
        assert "no_text_model" in [warning["code"] for warning in plain["warnings"]]

        encoder_folder(tmp_path / "text/Xenova/all-MiniLM-L6-v2")
        model = server.http.post("/models?wait=100", content=MESSAGES).json()
        assert model["text_model"]["name"] == "Xenova/all-MiniLM-L6-v2"

        modules = [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]
        encoder_folder(tmp_path / "text/somebody/dense", {"modules.json": modules})
        refused = server.http.post("/models?wait=100&text_model=somebody/dense", content=MESSAGES)
        assert_problem(refused, 422, "training_failed", "somebody/dense", "Dense")
