"""What every metric learner shares."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from engine._compute.arrays import Floats, Ints
from engine.errors import InvalidData, InvalidOption
from engine.learners.examples import Examples
from engine.options.estimator import Estimator
from engine.spaces import Metric


class Step(NamedTuple):
    """A learner's best metric so far."""

    factor: Floats  # any F with M ∝ FᵀF, or a diagonal F's diagonal
    objective: float
    fraction: float  # of the work


class OutOfTime(Exception):
    """Raised by whoever follows a fit's steps, to end it with the best metric so far."""


Report = Callable[[Step], None]
Components = Annotated[
    int | None, Field(ge=1, description="The rank of the metric: all features by default.")
]
Iterations = Annotated[int, Field(ge=1, le=10**7, description="The most steps in each pass.")]


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns a Mahalanobis metric from labelled rows. `transform` gives z = Lx.

    After `fit`, `components_` is L, with Tr(LᵀL) = 1, and `stopped_` says why learning ended.
    """

    random_state: int | np.random.RandomState | None = 0
    supervision = frozenset({"classes"})  # the kinds of `Examples` that it learns from

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        """Report the start, at fraction 0, and then each better metric: the last one stands.
        Return the reason for stopping."""
        raise NotImplementedError

    def check_fits(self, rows: int, width: int) -> None:
        """Refuse parameters that a table of this shape cannot honour."""
        if (rank := getattr(self, "n_components", None)) is not None and rank > width:
            raise InvalidOption(
                f"`n_components` is {rank}, but there are {width} features (n_features = {width}). "
                f"The largest `n_components` is {width}.",
                option="n_components",
            )

    def params_for(self, numbers: Ints) -> dict[str, Any]:
        """The parameters that change when only these rows of the caller's table are fitted."""
        return {}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        on_step: Report | None = None,
    ) -> Self:
        """Rows that share one of `groups` never count as each other's neighbours. For a learner
        that takes both classes and numbers, `y` holds numbers if it has fractions."""
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        is_continuous = type_of_target(labels, raise_unknown=True) == "continuous"
        if "numbers" in self.supervision and (is_continuous or "classes" not in self.supervision):
            return self.fit_examples(Examples.of_numbers(rows, labels, groups), on_step)
        check_classification_targets(labels)
        examples = Examples.of_classes(rows, labels, groups)
        if not examples.labels.any():
            raise InvalidData("All rows are of one class. A metric needs at least two.")
        return self.fit_examples(examples, on_step)

    def fit_examples(self, examples: Examples, on_step: Report | None = None) -> Self:
        self.check_fits(examples.count, examples.width)
        best, self.n_iter_ = np.ones(examples.width), 0

        def report(step: Step) -> None:
            nonlocal best
            if not (0 < np.linalg.norm(step.factor) < np.inf and np.isfinite(step.objective)):
                raise FloatingPointError
            best, self.n_iter_ = step.factor.copy(), self.n_iter_ + 1
            if on_step is not None:
                on_step(step)

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                self.stopped_ = self._learn(examples, rng, report)
        except OutOfTime:
            self.stopped_ = "time_budget"
        except (FloatingPointError, np.linalg.LinAlgError):
            self.stopped_ = "diverged"
        if not self.n_iter_:
            with suppress(OutOfTime):
                report(Step(best, 0.0, 0.0))
        self.metric_ = Metric.from_factor(best)
        self._n_features_out = len(self.metric_.factor)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.metric_.embed(validate_data(self, X, dtype=np.float64, reset=False))

    @property
    def components_(self) -> Floats:
        return self.metric_.L

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
