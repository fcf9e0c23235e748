"""The peer for serving: FastAPI around scikit-learn's 1-NN, as most people would write it."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.neighbors import KNeighborsClassifier


class Rows(BaseModel):
    X: list[list[float]]


def create_app() -> FastAPI:
    app, rows = FastAPI(), np.load("rows.npz")
    model = KNeighborsClassifier(1).fit(rows["X"], rows["y"])

    @app.post("/predict")
    def predict(asked: Rows) -> dict[str, list[int]]:
        return {"predictions": model.predict(asked.X).tolist()}

    @app.api_route("/readyz", methods=["GET", "POST"])
    async def empty() -> None:
        pass

    return app
