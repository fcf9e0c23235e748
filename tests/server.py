"""A real `nearmargin serve`, with shorthands for tests."""

from benchmarks import server
from benchmarks.server import until

__all__ = ["Server", "assert_problem", "until"]


class Server(server.Server):
    def files(self):
        """Everything that the service keeps on disk, its database aside."""
        paths = (self.folder / "data").rglob("*")
        return {path for path in paths if path.is_file() and "nearmargin.db" not in path.name}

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
