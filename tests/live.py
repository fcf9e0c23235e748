"""An alias on a real server, with shorthands for tests."""

from itertools import count
from typing import ClassVar

NUMBERS = count()


class Live:
    made: ClassVar = []  # a fixture deletes these, since tests share their server

    def __init__(self, server, first, **settings):
        self.server, self.first, self.name = server, first, f"live-{next(NUMBERS)}"
        self.path = f"/aliases/{self.name}"
        self.put(first["id"], **settings)
        self.made.append(self)

    def put(self, model_id, **settings):
        return self.server.http.put(self.path, json={"model_id": model_id} | settings)

    def send(self, wait=60, key=None, **body):
        headers, url = {"Idempotency-Key": key} if key else None, f"{self.path}/examples"
        return self.server.http.post(url, json=body, params={"wait": wait}, headers=headers)

    def learn(self, **body):
        response = self.send(**body)
        assert response.status_code == 200, response.text
        return response.json()["model_id"]

    def get(self, part=""):
        return self.server.http.get(self.path + part).json()

    def causes(self):
        return [move["cause"] for move in self.get("/history?limit=1000")["moves"]][::-1]

    def says(self, row):
        return self.server.predict({"id": self.name}, [row])["predictions"][0]

    def rows(self):
        return self.server.get(self.name, "/rows")["rows"]
