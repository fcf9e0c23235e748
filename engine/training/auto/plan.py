"""What `auto` will try on a table, and in which order. Nothing is learned here.

A space maps rows to points, and a rule turns a query's neighbours into an answer. A plan's stages
first look for the best space, judging each under one quick rule, and then tune the rule.

| table | stages |
| --- | --- |
| Classes from plain numbers | Metrics, Trend, Rules |
| A number from plain numbers | Baseline, Trend, Metrics, Rules |
| Categories, dates, blanks or two-valued columns | Baseline, Trend, Metrics, Rules |
| Text | Baseline, Trend, Rules |
| Any, under a named algorithm | Baseline, Rules |

Trend is left out for a table that is tiny, very wide or of many classes. With both the algorithm
and the classifier named, there are no stages.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.learners import LEARNERS
from engine.model.options import MethodOptions
from engine.rules import LocalRidgeClassifier, NeighborClassifier
from engine.rules.calibration import Support
from engine.rules.local_ridge import Kernel
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName
from engine.spaces.encoders import Encoder
from engine.tables import TEXT_WIDTH, Dataset, Labels

MAX_SEARCHED_ROWS = 30_000  # a larger table is judged by a sample
MAX_FULL_MATRIX_WIDTH = 1024  # features, above which only a diagonal metric is learned

_SCALINGS: tuple[ScalingName, ...] = ("range", "uniform", "rank")
_DIAGONAL = LearnerSpec("agop", {"rounds": 2, "diagonal": True})
_ONE_ROUND = LearnerSpec("agop", {"rounds": 1})
_QUICK = (_ONE_ROUND, _DIAGONAL, LearnerSpec("rca", {"shrinkage": 0.1}))
_SLOW = (LearnerSpec("nca"), LearnerSpec("mlkr"), LearnerSpec("agop", {"rounds": 3}))

_SMALL_TABLE, _LARGE_TABLE = 1000, 20_000  # rows
_PROBE_REGION, _SMALL_REGION, _LARGE_REGION = 64, 96, 256  # neighbours that vote
_CONSENSUS, _DOMINANT_SHARE = 32, 0.75

_MIN_TREND_ROWS, _MAX_TREND_COLUMNS = 50, 300
_MAX_TREND_CLASSES, _MAX_TREND_CLASSES_WITH_TEXT = 100, 200
# A mixed table may pass either limit, as far as its few rows keep the work down.
_MAX_TREND_OUTPUTS = 3_000_000  # rows × classes
_MAX_TREND_CELLS = 20_000_000  # rows × columns × classes
_COLUMN_OVERHEAD = 2000  # the fixed cost of a column, in rows
_MIN_ROWS_PER_CLASS = 3
_MAX_TREND_WORK = 1_500_000  # rows × columns × classes of plain numbers, which seldom repay more

_MAX_VALIDATION_ROWS, _MAX_VALIDATION_ROWS_FAST = 3000, 2400
_MAX_VALIDATION_CELLS = 2**21  # rows × classes
_MIN_ROWS_FOR_TWO_FOLDS = 1200


@dataclass(frozen=True)
class Baseline:
    """Try one space."""

    scaling: ScalingName
    learner: LearnerSpec = EUCLIDEAN


@dataclass(frozen=True)
class Metrics:
    """Rank the `scalings` under the Euclidean metric. Try the `quick` learners under the best two,
    and the `slow` ones under whichever then leads. A slow form of a quick learner is tried only if
    that learner leads. Last, average the metrics that tie.

    A space that the trend shaped is seldom beaten. Where one leads, the stage is run only if one of
    the `challengers` beats it under the first scaling.
    """

    scalings: tuple[ScalingName, ...]
    quick: tuple[LearnerSpec, ...]
    slow: tuple[LearnerSpec, ...]
    quick_retried: int  # how many of the best go on to the second scaling
    challengers: tuple[LearnerSpec, ...]


@dataclass(frozen=True)
class Trend:
    """Fit a model of the whole table. It can shape a space, and take a share of each vote."""

    learners: tuple[LearnerSpec, ...]  # to try in the space that it shapes
    shrinkages: tuple[float, ...]  # of its least-squares share. With none, it takes no share
    screen: bool = False  # give it up unless the trees of a single fold already help
    wins_ties: bool = False  # its space is taken unless another is clearly better


@dataclass(frozen=True)
class KernelGrid:
    kernels: tuple[Kernel, ...]
    ridges: tuple[float, ...]


@dataclass(frozen=True)
class Tuning:
    """Score each kernel and ridge of `local_ridge` in one `region`. Then average the best two
    kernels, in each of the `final_regions`. A region is the rule's k."""

    grid: KernelGrid
    trend_space_grid: KernelGrid
    region: int
    final_regions: tuple[int, ...]
    consensus: int | None  # how many of the nearest rows decide alone if they agree


@dataclass(frozen=True)
class Rules:
    """Choose the rule for the best space."""

    tuning: Tuning | None
    rivals: tuple[NeighborClassifier, ...]
    preferred_region: int | None  # which is taken unless another is clearly better


Stage = Baseline | Metrics | Trend | Rules


@dataclass(frozen=True)
class Validation:
    loss: Callable[[Support, Labels], Floats]
    max_folds: int | None
    max_rows: int


@dataclass(frozen=True)
class Plan:
    default_recipe: Recipe  # with `default_rule`, what is used if nothing gets scored
    default_rule: NeighborClassifier
    stages: tuple[Stage, ...]
    probe: NeighborClassifier  # the rule under which spaces are judged
    validation: Validation
    fast: bool  # whether to take longer steps and fewer folds
    relies_on_trend: bool  # whether to skip slow candidates where the trend does their work


def make_plan(data: Dataset, options: MethodOptions) -> Plan:
    loss, rules, is_mixed = data.task.loss, options.rules(), _is_mixed(data)
    fast = loss.allows_fast_search and data.schema.all_numbers
    rule = rules["local_ridge"] if "local_ridge" in rules else next(iter(rules.values()))
    scalings = _SCALINGS if options.scaling == "auto" else (options.scaling,)
    tuning = _tuning(data, options, rule, is_mixed=is_mixed, fast=fast)
    stages: list[Stage] = _space_stages(data, options, rule, scalings, is_mixed=is_mixed, fast=fast)
    stages.append(_rules(data, options, rule, tuning))
    is_settled = "auto" not in (options.algorithm, options.classifier)
    # Rare classes matter on business tables, and Brier's score hardly sees how they are ranked.
    starts_from_trend = any(isinstance(stage, Trend) and stage.wins_ties for stage in stages)
    has_text_and_more = options.algorithm == "auto" and data.schema.texts and _columns(data) > 1
    two_folds = fast and len(data) > _MIN_ROWS_FOR_TWO_FOLDS
    max_rows = _MAX_VALIDATION_ROWS_FAST if two_folds else _MAX_VALIDATION_ROWS
    return Plan(
        default_recipe=Recipe([options.learner()], scalings[0], options.pca, options.seed),
        default_rule=rule,
        stages=() if is_settled else tuple(stages),
        probe=rule if tuning is None else _probe(data, rule, tuning),
        validation=Validation(
            loss=loss.ranking if starts_from_trend or has_text_and_more else loss.squared,
            max_folds=2 if two_folds else None,
            max_rows=min(max_rows, _MAX_VALIDATION_CELLS // data.y.width),
        ),
        fast=fast,
        relies_on_trend=two_folds,
    )


def time_budget(data: Dataset, options: MethodOptions, fits: int = 1) -> float | None:
    """By default far more than `auto` needs, so that the same request gives the same model."""
    if options.time_budget is not None or "auto" not in (options.algorithm, options.classifier):
        return options.time_budget
    cells = len(data) * (_columns(data) + len(data.schema.texts) * TEXT_WIDTH)
    return min(300, fits * (60 + cells / 2000))


def _space_stages(
    data: Dataset,
    options: MethodOptions,
    rule: NeighborClassifier,
    scalings: tuple[ScalingName, ...],
    *,
    is_mixed: bool,
    fast: bool,
) -> list[Stage]:
    if options.algorithm != "auto":
        return [Baseline(scalings[0], options.learner())]
    learners, shrinkages = _uses_of_trend(data, options, rule, fast=fast)
    has_trend = (learners or shrinkages) and _affords_trend(data, is_mixed=is_mixed)
    if data.schema.texts:  # on sentence vectors, no metric repays its time
        baseline = Baseline(scalings[-1])
        return [baseline, Trend(learners, shrinkages)] if has_trend else [baseline]
    metrics = _metrics(data, options, scalings, is_mixed=is_mixed)
    if not has_trend:
        return [metrics]
    if (is_mixed or not fast) and learners:
        return [Baseline("rank"), Trend(learners, shrinkages, wins_ties=True), metrics]
    return [metrics, Trend(learners, shrinkages, screen=data.y.width > 2)]


def _metrics(
    data: Dataset, options: MethodOptions, scalings: tuple[ScalingName, ...], *, is_mixed: bool
) -> Metrics:
    def able(learners: tuple[LearnerSpec, ...]) -> tuple[LearnerSpec, ...]:
        needed = data.task.supervision
        return tuple(each for each in learners if needed in LEARNERS[each.algorithm].supervision)

    is_wide = (options.pca or Encoder.least_width(data)) > MAX_FULL_MATRIX_WIDTH
    return Metrics(
        scalings=scalings,
        quick=(_DIAGONAL,) if is_wide else able(_QUICK),
        slow=() if is_wide else able(_SLOW),
        quick_retried=len(_QUICK) if len(data) < _SMALL_TABLE else 1,
        challengers=() if is_mixed or is_wide else (_ONE_ROUND,),
    )


def _uses_of_trend(
    data: Dataset, options: MethodOptions, rule: NeighborClassifier, *, fast: bool
) -> tuple[tuple[LearnerSpec, ...], tuple[float, ...]]:
    """A `Trend` stage's `learners` and `shrinkages`."""
    shrinkages: tuple[float, ...] = ()
    if options.trend == "auto" and isinstance(rule, LocalRidgeClassifier):
        # Where neighbour votes are under-confident, least squares overweights the trend.
        overweights = data.task.loss.votes_are_underconfident and (fast or data.schema.texts)
        shrinkages = (0.25, 0.5, 1.0) if overweights else (1.0,)
    is_one_text = _columns(data) == len(data.schema.texts) == 1  # with nothing to weigh it against
    if options.scaling != "auto" or options.pca is not None or is_one_text:
        return (), shrinkages
    # If the trend takes no share, stretching the space along it gives back some of its gain.
    return (EUCLIDEAN,) if shrinkages else (EUCLIDEAN, LearnerSpec("linear")), shrinkages


def _affords_trend(data: Dataset, *, is_mixed: bool) -> bool:
    rows, columns, classes = len(data), _columns(data), data.y.width
    max_columns = _MAX_TREND_COLUMNS
    max_classes = _MAX_TREND_CLASSES_WITH_TEXT if data.schema.texts else _MAX_TREND_CLASSES
    cells = (rows + _COLUMN_OVERHEAD) * columns * max(classes, 2)
    if is_mixed and cells <= _MAX_TREND_CELLS:
        max_columns = columns
    if is_mixed and columns <= _MAX_TREND_COLUMNS and not data.schema.texts:
        max_classes = max(max_classes, min(rows // _MIN_ROWS_PER_CLASS, _MAX_TREND_OUTPUTS // rows))
    if rows < _MIN_TREND_ROWS or columns > max_columns or classes > max_classes:
        return False
    return is_mixed or classes <= 2 or rows * columns * classes <= _MAX_TREND_WORK


def _tuning(
    data: Dataset, options: MethodOptions, rule: NeighborClassifier, *, is_mixed: bool, fast: bool
) -> Tuning | None:
    """None where the caller chose another rule, or set its kernel or its ridge."""
    is_set = not options.classifier_params.keys().isdisjoint({"kernel", "ridge"})
    if is_set or not isinstance(rule, LocalRidgeClassifier):
        return None
    grid = KernelGrid(get_args(Kernel), (0.003, 0.05, 0.5, 4.0))
    trend_space_grid = KernelGrid(("rough", "smooth"), (0.03, 0.4, 4.0))
    if data.schema.texts:
        grid = trend_space_grid = KernelGrid(("rough", "smooth"), (0.01, 0.1, 1.0))
    region = _LARGE_REGION if len(data) < _SMALL_TABLE and fast and not is_mixed else _SMALL_REGION
    final_regions = sorted({min(len(data), size) for size in (_SMALL_REGION, _LARGE_REGION)})
    # Beside a class that dominates, near rows agree by chance, and far ones rank the rare one.
    is_balanced = np.bincount(data.y.codes).max() <= _DOMINANT_SHARE * len(data)
    return Tuning(
        grid=grid,
        trend_space_grid=trend_space_grid,
        region=rule.k or min(len(data), region),
        final_regions=(rule.k,) if rule.k else tuple(final_regions),
        consensus=rule.consensus or (_CONSENSUS if fast and is_balanced else None),
    )


def _probe(data: Dataset, rule: NeighborClassifier, tuning: Tuning) -> NeighborClassifier:
    """Spaces of many plain numbers are ranked as well by a smaller region, in half the time."""
    keeps_region = len(data) < _SMALL_TABLE or not data.schema.all_numbers or rule.settings()["k"]
    return LocalRidgeClassifier(
        k=tuning.region if keeps_region else _PROBE_REGION,
        kernel=["manhattan", "smooth"],
        ridge=[0.05, 0.5],
        consensus=tuning.consensus,
    )


def _rules(
    data: Dataset, options: MethodOptions, rule: NeighborClassifier, tuning: Tuning | None
) -> Rules:
    rivals = tuple(
        other
        for other in options.rules().values()
        if type(other) is not type(rule) and data.task.supervision in other.supervision
    )
    # A fully tuned `local_ridge` seldom loses, so no rivals are then tried.
    tunes_own_k = tuning is not None and not rule.settings()["k"]
    return Rules(
        tuning=tuning,
        rivals=() if tunes_own_k else rivals,
        # On a large table the larger region is slow to answer.
        preferred_region=_SMALL_REGION if len(data) >= _LARGE_TABLE else None,
    )


def _is_mixed(data: Dataset) -> bool:
    """Whether some column has categories, dates, text or blanks, or only two values."""
    if not data.schema.all_numbers or np.isnan(data.values.dense).any():
        return True
    rows = data.values.dense[sample(len(data), 1000)]
    at_ends = (rows == rows.min(axis=0)) | (rows == rows.max(axis=0))
    return bool(np.any(at_ends.all(axis=0) & (np.ptp(rows, axis=0) > 0)))


def _columns(data: Dataset) -> int:
    return len(data.schema.features)
