"""`auto` as a scikit-learn classifier and regressor."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from engine._compute.arrays import Floats
from engine.api import train_on
from engine.model import TrainingOptions
from engine.options import parse
from engine.options.estimator import Estimator
from engine.tables import Values, as_list, from_python


class _Auto(Estimator):
    """What the classifier and the regressor share."""

    algorithm: str = "auto"
    params: dict[str, Any] | None = None
    classifier: str | None = None
    k: int | None = None
    classifier_params: dict[str, Any] | None = None
    scaling: str = "auto"
    trend: str | None = None
    pca: int | None = None
    time_budget: float | None = None
    ignore: list[str | int] | None = None
    categorical: list[str | int] | None = None
    numeric: list[str | int] | None = None
    text: list[str | int] | None = None
    text_model: str | None = None
    date_format: str | None = None
    time_column: str | int | None = None
    random_state: int | np.random.RandomState | None = 0

    def _fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, task: str) -> NDArray[Any]:
        """Gives `y` as an array."""
        given = {name: value for name, value in self.get_params().items() if value is not None}
        seed = given.pop("random_state", None)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        options = parse(TrainingOptions, given | {"seed": seed, "holdout": 0, "task": task})
        if hasattr(y, "to_list") or hasattr(y, "to_pylist"):  # or nullable labels become floats
            y = np.array(as_list(y))
        y, X = (
            validate_data(self, y=y, y_numeric=task == "regression"),
            self._checked(X, reset=True),
        )
        if task == "classification":
            check_classification_targets(y)
        self._model = train_on(replace(from_python(X, y, groups), features_only=True), options)
        self.selection_ = self._model.outcome.selection
        return np.asarray(y)

    @property
    def components_(self) -> Floats:
        return self._model.space.metric.L

    def _values(self, X: ArrayLike) -> Values:
        check_is_fitted(self)
        return self._model.schema.read(from_python(self._checked(X, reset=False))).values

    def _checked(self, X: ArrayLike, *, reset: bool) -> Any:
        """A data frame's cells are read as a file's are. All else must be numbers."""
        if not hasattr(X, "columns"):
            return validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                ensure_all_finite="allow-nan",
                ensure_min_samples=1 + reset,
            )
        return validate_data(self, X, skip_check_array=True) if reset else X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class NearMarginClassifier(ClassifierMixin, _Auto):
    """Chooses a scaling, a metric and a rule on inner folds, and gives calibrated probabilities.

    The parameters are the training options of the same names. After `fit`, `selection_` lists every
    candidate tried, and `components_` is L.
    """

    class_weight: str | dict[Any, float] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """No inner fold parts one of `groups`."""
        kind = self._fit(X, y, groups, "classification").dtype
        target = self._model.predictor.data.y
        self.classes_ = target.decoded(np.arange(target.width)).astype(kind)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        values = self._values(X)
        return self.classes_[self._model.predictor.predict(values)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        values = self._values(X)
        return self._model.predictor.expected(values)


class NearMarginRegressor(RegressorMixin, _Auto):
    """The same choices, for a label that is a number."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """No inner fold parts one of `groups`."""
        self._fit(X, y, groups, "regression")
        return self

    def predict(self, X: ArrayLike) -> Floats:
        values = self._values(X)
        return self._model.predictor.predict(values)
