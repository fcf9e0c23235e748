"""The peers for serving: FastAPI around a model, as most people would write it."""

from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.neighbors import KNeighborsClassifier


class Rows(BaseModel):
    X: list[list[float]]


class Records(BaseModel):
    records: list[dict[str, Any]]


def around_scikit_learn() -> FastAPI:
    app, rows = _empty(), np.load("rows.npz")
    model = KNeighborsClassifier(1).fit(rows["X"], rows["y"])

    @app.post("/predict")
    def predict(asked: Rows) -> dict[str, list[int]]:
        return {"predictions": model.predict(asked.X).tolist()}

    return app


def around_catboost() -> FastAPI:
    """Lists, which CatBoost takes several times as fast as the usual data frame."""
    app, model = _empty(), CatBoostClassifier().load_model("model.cbm")
    names = model.feature_names_

    @app.post("/predict")
    def predict(asked: Records) -> dict[str, list[Any]]:
        rows = [[record[name] for name in names] for record in asked.records]
        return {"predictions": model.predict(rows).tolist()}

    return app


def _empty() -> FastAPI:
    app = FastAPI()

    @app.api_route("/readyz", methods=["GET", "POST"])
    async def empty() -> None:
        pass

    return app
