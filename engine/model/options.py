"""What a caller may ask of training. A model keeps these, so that it can be learned again."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, WithJsonSchema, field_validator, model_validator

from engine._compute.arrays import Floats
from engine.errors import InvalidOption
from engine.learners import LEARNERS
from engine.options import Options, parse
from engine.options.estimator import Estimator
from engine.rules import CLASSIFIERS, NeighborClassifier
from engine.spaces import EUCLIDEAN, LearnerSpec, ScalingName
from engine.tables import Dataset, Label, TableOptions, Target, find_labels, listed, respelled


def _one_of(estimators: Iterable[type[Estimator]]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [kind.schema().model_json_schema() for kind in estimators]})


if TYPE_CHECKING:
    Algorithm = str
    Classifier = str
else:
    Algorithm = Literal["auto", *LEARNERS]
    Classifier = Literal["auto", *CLASSIFIERS]


class RuleOptions(Options):
    classifier: Classifier | None = None
    """The decision rule. In training, `auto` under algorithm `auto` and otherwise `1nn`. In
    predicting, the model's own."""
    k: Annotated[int, Field(ge=1, le=2**31)] | None = None
    """How many neighbours vote."""
    classifier_params: Annotated[dict[str, Any], _one_of(CLASSIFIERS.values())] = Field(
        default_factory=dict
    )
    """The classifier's own parameters."""

    def rule(self, name: str, inherited: dict[str, Any] | None = None) -> NeighborClassifier:
        """The classifier `name`, with these options laid over any inherited parameters."""
        params = dict(self.classifier_params)
        if self.k is not None and params.setdefault("k", self.k) != self.k:
            raise InvalidOption(
                "`k` and `classifier_params.k` differ. Give only one of them.", option="k"
            )
        if name == "1nn" and params.pop("k", 1) != 1:
            raise InvalidOption(
                "`k` must be 1 under `1nn`. Set `classifier` to `knn` for a vote.", option="k"
            )
        kind = CLASSIFIERS[name]
        checked = parse(kind.schema(), (inherited or {}) | params, within="classifier_params.")
        return kind(**dict(checked))


class CostOptions(Options):
    class_weight: (
        Literal["balanced"] | dict[str, Annotated[float, Field(ge=0, le=1e100)]] | None
    ) = None
    """The prediction is the class with the largest weight × probability. Unnamed labels weigh 1."""
    positive: Label | None = None
    """The class of interest. By default the one named in training, or else the rarest."""

    @field_validator("class_weight", mode="before")
    @classmethod
    def _labels_as_text(cls, weights: Any) -> Any:
        """JSON's keys are text, and Python's need not be."""
        return {str(key): v for key, v in weights.items()} if isinstance(weights, dict) else weights

    def weights(self, data: Dataset) -> Floats | None:
        if self.class_weight is None:
            return None
        data.task.require("class_weight")
        target = data.target
        sizes = target.sizes  # a class that a fold lacks cannot be predicted from it
        if self.class_weight == "balanced":
            return np.divide(sizes.mean(), sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        weights = np.ones(len(sizes))
        weights[_codes([*self.class_weight], target, "class_weight")] = [
            *self.class_weight.values()
        ]
        if not weights.any():
            raise InvalidOption(
                "Every weight in `class_weight` is 0, so no class could be predicted.",
                option="class_weight",
            )
        return weights

    def positive_code(self, data: Dataset) -> int:
        """Of classes that are equally rare, the last, as `yes` and 1 are."""
        target = data.target
        if self.positive is not None:
            data.task.require("positive")
            return _codes([self.positive], target, "positive")[0]
        return target.width - 1 - int(target.sizes[::-1].argmin()) if target.labels else 0


def _codes(labels: list[Label], target: Target, option: str) -> list[int]:
    codes = find_labels(respelled(labels, target.labels), target.labels)
    if None in codes:
        unknown, known = str(labels[codes.index(None)])[:100], listed([*map(repr, target.labels)])
        raise InvalidOption(
            f"`{option}` names {unknown!r}, but the labels are {known}.", option=option
        )
    return [code for code in codes if code is not None]


class MethodOptions(CostOptions, RuleOptions):
    """How to get from training rows to a predictor."""

    algorithm: Algorithm = "auto"
    """How the metric is learned. `auto` chooses on the training rows."""
    params: Annotated[dict[str, Any], _one_of(LEARNERS.values())] = Field(default_factory=dict)
    """The algorithm's own parameters."""
    scaling: Literal["auto", ScalingName] = "auto"
    """How features are brought to one scale. Under a named algorithm, `auto` means `range`."""
    trend: Literal["auto", "none"] | None = None
    """Whether a model of the whole table may join the near rows in an answer. `auto` under
    algorithm `auto`, and otherwise `none`."""
    pca: Annotated[int, Field(ge=1, le=2**31)] | None = None
    """Keep this many principal components before learning."""
    time_budget: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """Seconds that the job may take. Under `auto` the default grows with the data, up to 300."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The same rows, options and seed give the same model."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.classifier is None:
            self.classifier = "auto" if self.algorithm == "auto" else "1nn"
        self.trend = self.trend or ("auto" if self.algorithm == "auto" else "none")
        if self.algorithm != "auto":
            if self.trend == "auto":
                raise InvalidOption(
                    "`trend` needs algorithm `auto`. Under any other, rows alone decide.",
                    option="trend",
                )
            self.learner()
        elif self.params:
            raise InvalidOption(
                "`params` belong to one `algorithm`. Name it, or leave them out.", option="params"
            )
        self.rules()
        return self

    def learner(self) -> LearnerSpec:
        """The one that was named or, under `auto`, the one that it starts from."""
        if self.algorithm == "auto":
            return EUCLIDEAN
        params = parse(LEARNERS[self.algorithm].schema(), self.params, within="params.")
        return LearnerSpec(self.algorithm, dict(params))

    def rules(self) -> dict[str, NeighborClassifier]:
        """The classifier asked for or, under `auto`, each one that these options suit."""
        if self.classifier != "auto":
            return {str(self.classifier): self.rule(str(self.classifier))}
        rules, refusals = {}, []
        for name in CLASSIFIERS:
            try:
                rules[name] = self.rule(name)
            except InvalidOption as refusal:
                refusals.append(refusal)
        if not rules:
            raise refusals[-1]
        return rules


class TrainingOptions(MethodOptions, TableOptions):
    holdout: float = Field(0.2, ge=0, lt=1)
    """The share of rows kept aside to score the model. 0 skips scoring."""
    refit: bool = True
    """After scoring, train again on all rows. With false, the bound is exact."""
    cv: Annotated[int, Field(ge=2, le=100)] | None = None
    """Score on this many folds instead of one hold-out."""
