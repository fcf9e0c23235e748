"""A real `nearmargin serve`, with shorthands for tests."""

import os
from pathlib import Path

from benchmarks import server
from benchmarks.inspection import stored_files
from benchmarks.server import until

__all__ = ["ENDLESS", "Server", "assert_problem", "until"]

ENDLESS = {"algorithm": "simba", "params": {"max_iter": 10**7}}


class Server(server.Server):
    """On the back end under test, unless it is given `variables` or a database of its own."""

    deployment_for = None  # set by a fixture: from a data folder to the variables of its back end

    def __init__(self, folder, command=(), variables=None, **settings):
        super().__init__(folder, command, variables, **settings)
        has_database = "database_url" in settings or (self.data_dir / "nearmargin.db").exists()
        if variables is None and not has_database and Server.deployment_for:
            self.variables |= Server.deployment_for(self.data_dir)

    def stored(self):
        """The uploads and the artifacts."""
        default = {"NEARMARGIN_ARTIFACT_URL": (self.data_dir / "artifacts").as_uri()}
        return stored_files(default | self.environment)

    def files(self):
        """Everything that the service keeps, in its store or on disk, its database aside."""
        folders = os.walk(self.data_dir)  # which, unlike a glob, lets a folder vanish meanwhile
        paths = (Path(folder, name) for folder, _, names in folders for name in names)
        return self.stored() | {path for path in paths if "nearmargin.db" not in path.name}

    def artifact(self, model):
        (path,) = (p for p in self.stored() if model["id"] in p.name and p.suffix == ".joblib")
        return path

    def learning(self, model_id):
        until(lambda: self.get(model_id)["progress"]["stage"] == "learning")
        return model_id

    def post_rows(self, path, X, y=None, wait=None, **options):
        rows = {"X": X, "y": y} if y is not None else {"X": X}
        body = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in (rows | options).items()}
        return self.http.post(path, json=body, params={"wait": wait} if wait else None)

    def submit(self, X, y, **options):
        response = self.post_rows("/models", X, y, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def train(self, X, y, algorithm="simba", **options):
        response = self.post_rows("/models", X, y, wait=100, algorithm=algorithm, **options)
        assert response.status_code == 201, response.text
        return response.json()

    def predict(self, model, X, **options):
        response = self.post_rows(f"/models/{model['id']}/predict", X, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, model, part="", **params):
        model_id = model if isinstance(model, str) else model["id"]
        response = self.http.get(f"/models/{model_id}{part}", params=params)
        assert response.status_code == 200, response.text
        return response.json()


def assert_problem(response, status, code, *words):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert response.json()["title"]
    for word in words:
        assert word in response.json()["detail"]
