import shutil

import pytest

from tests.samples import ROOT
from tests.server import Server, assert_problem, until

MESSAGES = (ROOT / "examples/messages.csv").read_bytes()
ASKED = {"X": ["my order has not turned up"], "include": ["probabilities"]}

pytestmark = pytest.mark.slow


def test_a_stored_model_answers_and_learns_with_no_hub_where_a_new_one_warns(tmp_path):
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
        plain = server.http.post("/models?wait=100", content=MESSAGES).json()
        assert plain["text_model"] is None
        assert "no_text_model" in [warning["code"] for warning in plain["warnings"]]
        assert sum(file.name.startswith("text-") for file in server.stored()) == 1
