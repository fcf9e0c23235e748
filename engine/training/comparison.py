"""Several methods on the same splits of one table."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, model_validator

from engine._compute.arrays import Bools, Floats, sample
from engine.errors import InvalidData, InvalidOption, NearmarginError
from engine.model.holdout import independent_rows
from engine.model.options import Algorithm, MethodOptions
from engine.neighbors.distribution import Cdf
from engine.neighbors.margins import leave_one_out
from engine.options import Limits, parse
from engine.splits import Split, splitter_for
from engine.tables import Dataset, Table, TableOptions, interpret, to_labels
from engine.training.auto.plan import time_budget
from engine.training.embedding import embed_texts
from engine.training.method import validate_method
from engine.training.pipeline import train_predictor
from engine.training.progress import Progress
from engine.training.significance import corrected_t_test, holm, mean_ranks

_MARGIN_SAMPLE = 5000  # rows of each split whose margins are measured


class Method(MethodOptions):
    # `_named` fills in the one required field.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema.pop("required"))

    name: Annotated[str, Field(min_length=1, max_length=200)]


def _named(methods: Any) -> Any:
    """A method may be just an algorithm's name, and is named after its algorithm by default."""
    if not isinstance(methods, list):
        return methods
    checked = []
    for at, method in enumerate(methods):
        method = {"algorithm": method} if isinstance(method, str) else method
        if isinstance(method, dict):
            method = {"name": str(method.get("algorithm", "auto"))} | method
            # The comparison's own splits stand in for these, so any training options will do.
            method = {
                key: value for key, value in method.items() if key not in ("holdout", "refit", "cv")
            }
            method = parse(Method, method, within=f"methods[{at}].")
        checked.append(method)
    return checked


_OR_NAMES = BeforeValidator(_named, json_schema_input_type=list[Method | Algorithm])


class ComparisonOptions(TableOptions):
    methods: Annotated[list[Method], _OR_NAMES] = Field(
        default_factory=lambda: _named(["euclidean", "lmnn", "frobmetric", "simba"]),
        min_length=1,
        max_length=20,
    )
    """Algorithms, or named training options. By default euclidean, lmnn, frobmetric and simba; for
    a number, euclidean, agop, mlkr and auto."""
    repeats: int = Field(10, ge=1, le=100)
    """Random splits, or forward folds where there is a time column."""
    test_size: float = Field(0.3, gt=0, lt=1)
    """The share of rows that each random split tests on, or that the forward folds divide."""
    split_column: str | StrictInt | None = None
    """A column of `train` and `test`, in place of random splits."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Draws the splits."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name, count in Counter(method.name for method in self.methods).items():
            if count > 1:
                raise InvalidOption(
                    f"{count} of `methods` are named {name!r}. Give each a `name`.",
                    option="methods",
                )
        return self


@dataclass(frozen=True, eq=False)
class ComparisonRows:
    data: Dataset
    test: Bools | None  # for each row of `data`, where the caller gave the split

    @classmethod
    def of(cls, table: Table, options: ComparisonOptions, limits: Limits) -> Self:
        """Read the table, and refuse methods or splits that it cannot honour."""
        if options.split_column is None:
            data = interpret(table, options, limits)
            rows = cls(data.task.with_copies_grouped(data), None)
        else:
            if options.model_fields_set & {"repeats", "test_size"}:
                raise InvalidOption(
                    "Give `split_column`, or `repeats` and `test_size`, not both.",
                    option="split_column",
                )
            position = table.position(options.split_column, "split_column")
            data = interpret(table, options, limits, {position: "It is the `split_column`."})
            rows = cls(data, _test_rows(table, position)[data.numbers])
        data.task.require("comparison", "A comparison")
        if "methods" not in options.model_fields_set:
            options.methods = _named(list(data.task.loss.default_methods))
        kept, tested = rows.splits(options)[0]
        if not len(tested) or not rows.data.take(kept).target.varies:
            option = "test_size" if options.split_column is None else "split_column"
            raise InvalidOption(
                f"`{option}` leaves {len(kept)} rows to train on and {len(tested)} to test on. "
                "Training needs two classes, and testing needs a row.",
                option=option,
            )
        groups = rows.data.groups
        parted = np.isin(groups[tested], groups[kept])
        if parted.any() and not data.schema.has_found_groups:  # the caller's split overrules those
            row = rows.data.numbers[tested[parted.argmax()]]
            raise InvalidData(f"`split_column` puts the group of row {row} in both train and test.")
        for method in options.methods:
            try:
                validate_method(rows.data.take(kept), method)
            except InvalidOption as error:
                raise InvalidOption(
                    f"In the method {method.name!r}: {error}", **error.place
                ) from None
        return rows

    def splits(self, options: ComparisonOptions) -> list[Split]:
        if self.test is not None:
            return [Split.holding(self.test)]
        splitter = splitter_for(self.data)
        return splitter.trials(self.data, options.test_size, options.repeats, options.seed)


def _test_rows(table: Table, position: int) -> Bools:
    words, codes = to_labels(table.columns[position], table.name(position), missing=[])
    parts = np.array([*(str(word).lower() for word in words), ""])[codes]
    if (strays := np.flatnonzero(~np.isin(parts, ["train", "test"]))).size:
        raise InvalidData(
            f"`split_column` may hold only train and test, not {str(parts[strays[0]])[:50]!r}.",
            row=int(strays[0]),
            column=table.name(position),
        )
    return parts == "test"


@dataclass(frozen=True)
class Result:
    """Means over the splits. A method that failed has a `failure` and no figures."""

    name: str
    error: float | None = None
    error_std: float | None = None
    errors: list[float] | None = None
    mean_margin: float | None = None
    train_seconds: float | None = None
    mean_rank: float | None = None
    cdf: Cdf | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Pair:
    """`difference` is a's error less b's. `p_value` has Holm's adjustment."""

    a: str
    b: str
    difference: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    results: list[Result]
    pairs: list[Pair]
    test: str


@dataclass(frozen=True)
class _Trial:
    losses: Floats  # for each row: 1 for a wrong class, or a number's squared error
    error: float  # their mean, or its root
    margins: Floats
    seconds: float


def compare(rows: ComparisonRows, options: ComparisonOptions, progress: Progress) -> Comparison:
    data, progress = embed_texts(rows.data, options, progress)
    splits = rows.splits(options)
    trials: dict[str, list[_Trial]] = {}
    failures = {}
    for method, share in zip(options.methods, progress.parts(len(options.methods)), strict=True):
        parts = zip(splits, share.parts(len(splits), method.name), strict=True)
        try:
            trials[method.name] = [_try(method, data, *each) for each in parts]
        except (NearmarginError, MemoryError) as error:  # the other methods still finish
            failures[method.name] = Result(method.name, failure=str(error) or type(error).__name__)

    errors = np.reshape([[t.error for t in row] for row in trials.values()], (-1, len(splits)))
    ranks = mean_ranks(errors).tolist()
    results = {
        name: _result(name, trials[name], rank) for name, rank in zip(trials, ranks, strict=True)
    }
    return Comparison(
        results=[(results | failures)[method.name] for method in options.methods],
        pairs=_pairs(trials, rows.data, splits[0]),
        test="corrected_t" if len(splits) > 1 else data.task.loss.paired_test,
    )


def _try(method: Method, data: Dataset, split: Split, progress: Progress) -> _Trial:
    started, (kept, test) = time.perf_counter(), map(data.take, split)
    progress = progress.within(time_budget(kept, method))
    predictor, _ = train_predictor(kept, method, splitter_for(data), progress, calibrate=False)
    seconds = time.perf_counter() - started
    margins = leave_one_out(predictor.reference.index, sample(len(kept), _MARGIN_SAMPLE)).known
    loss = data.task.loss
    errors = loss.errors(predictor.predict(test.values), test.y.truth)
    return _Trial(losses=errors, error=loss.figure(errors), margins=margins, seconds=seconds)


def _result(name: str, trials: list[_Trial], rank: float) -> Result:
    errors = np.array([trial.error for trial in trials])
    margins = np.concatenate([trial.margins for trial in trials])
    return Result(
        name,
        error=float(errors.mean()),
        error_std=float(errors.std(ddof=1)) if len(errors) > 1 else 0.0,
        errors=errors.tolist(),
        mean_margin=float(margins.mean()) if len(margins) else None,
        train_seconds=float(np.mean([trial.seconds for trial in trials])),
        mean_rank=rank,
        cdf=Cdf.of(margins),
    )


def _pairs(trials: dict[str, list[_Trial]], data: Dataset, split: Split) -> list[Pair]:
    (kept, tested), loss = split, data.task.loss
    names, differences, p_values = list(itertools.combinations(trials, 2)), [], []
    for first, second in names:
        both = list(zip(trials[first], trials[second], strict=True))
        by_split = np.array([a.error - b.error for a, b in both])
        differences.append(float(by_split.mean()))
        if len(both) > 1:
            p_values.append(corrected_t_test(by_split / loss.unit(data.y), len(kept), len(tested)))
        else:  # a test on one split needs independent rows
            gaps = both[0][0].losses - both[0][1].losses
            p_values.append(loss.p_value(gaps[independent_rows(data.groups[tested])]))
    return [Pair(*ab, *rest) for ab, *rest in zip(names, differences, holm(p_values), strict=True)]
