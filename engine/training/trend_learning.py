"""Learning a trend on inner folds, so that each row also has a prediction that never saw it."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from engine._compute.arrays import Floats
from engine._compute.threads import side_by_side
from engine.spaces.terms import Terms
from engine.tables import Dataset
from engine.training.progress import Progress
from engine.training.splits import Split
from engine.trends import Trend
from engine.trends.additive import Additive, AdditiveFitter, prior_of
from engine.trends.boosting import SETTINGS, Boosted, boost
from engine.trends.forest import Forest
from engine.trends.links import Link, expected, flat_scores, loss
from engine.trends.trend import Member

FOLDS = 5
_PENALTIES = 200, 50, 12, 3, 0.6, 0.1  # tried until one does worse
_MOST_BOOSTED_CLASSES = 20  # each has trees of its own
_EVEN_PULL = 2  # on the parts' weights, towards their mean, in units of log-likelihood


@dataclass(frozen=True, eq=False)
class Study:
    """A trend, and what it showed of each term on each fold, from which a space is made."""

    data: Dataset
    splits: list[Split]
    trend: Trend
    design: csr_array
    effects: list[Floats]  # the additive model's, before it is weighted
    gains: list[Floats]  # each term's share of the trees' gain
    additivity: float  # the share of the trend's skill that the additive model has alone

    @classmethod
    def of(cls, data: Dataset, splits: list[Split], progress: Progress) -> Self:
        terms = Terms.fit(data)
        design = terms.design(positions := terms.positions(data.values))
        held = np.concatenate([rows for _, rows in splits])
        fits = [_Additives(data, link, terms, design, splits, progress) for link in _links(data)]
        best = min(fits, key=lambda fit: fit.squared_error)
        link, outputs, flat = best.link, best.outputs, flat_scores(best.link, best.outputs)
        progress.advance(0.3)

        def grow(task: tuple[Split, dict[str, float]]) -> tuple[Boosted, Floats]:
            known = positions, len(terms.quantities), outputs, link
            grown = boost(*known, *task, lambda: progress.overdue)
            grown.forest.add_to(
                scores := np.zeros(outputs[task[0][1]].shape), positions[task[0][1]]
            )
            return grown, scores

        affordable = outputs.shape[1] <= _MOST_BOOSTED_CLASSES and positions.shape[1] > 0
        settings = SETTINGS if affordable else []
        tasks = [
            (split, each | {"seed": at}) for each in settings for at, split in enumerate(splits)
        ]
        grown, count = side_by_side(grow, tasks), len(splits)
        parts = [best.scores]
        parts += [
            np.vstack([s for _, s in grown[at : at + count]]) for at in range(0, len(grown), count)
        ]
        weights, additivity = _stacked(link, np.array(parts) - flat, flat, outputs[held])
        members, gains = [], []
        for fold, additive in enumerate(best.models):
            own = [boosted for boosted, _ in grown[fold::count]]
            bias = weights[0] * additive.bias + (1 - weights.sum()) * flat
            forest = Forest.join([each.forest for each in own], weights[1:])
            unseen = data.numbers[splits[fold][1]]
            members.append(Member(weights[0] * additive.effects, bias, forest, unseen))
            gain = own[0].gains if own else np.zeros(positions.shape[1])
            gains.append(gain / (gain.sum() or 1))
        codes = np.arange(outputs.shape[1])
        trend = Trend(terms, link, members, best.offset, best.scale, codes, codes[:0])
        return cls(data, splits, trend, design, [m.effects for m in best.models], gains, additivity)


def _links(data: Dataset) -> list[Link]:
    """Prices and counts are often a product of their causes, which the log link makes a sum."""
    if not data.target.is_number:
        return ["softmax"]
    return ["identity", "log"] if data.target.outputs.min() >= 0 else ["identity"]


class _Additives:
    """One additive model for each fold, under the penalty that suits the folds' held rows best."""

    def __init__(
        self,
        data: Dataset,
        link: Link,
        terms: Terms,
        design: csr_array,
        splits: list[Split],
        progress: Progress,
    ) -> None:
        outputs, prior = data.target.outputs, prior_of(terms, design)
        self.offset = float(outputs.mean()) if link == "identity" else 0.0
        self.scale = {"softmax": 1.0, "identity": outputs.std(), "log": outputs.mean()}[link] or 1.0
        self.scale, self.link = float(self.scale), link
        self.outputs = outputs = (outputs - self.offset) / self.scale
        fitters = [AdditiveFitter(design[kept], prior, outputs[kept], link) for kept, _ in splits]
        truth, least = outputs[np.concatenate([held for _, held in splits])], np.inf
        for penalty in _PENALTIES:
            models = side_by_side(partial(AdditiveFitter.fit, penalty=penalty), fitters)
            pairs = zip(models, splits, strict=True)
            scores = np.vstack([model.scores(design[held]) for model, (_, held) in pairs])
            if (value := loss(link, scores, truth)[0]) > least:
                break
            self.models: list[Additive] = models
            self.scores, least = scores, value
            if progress.overdue:
                break
        self.squared_error = np.mean((expected(link, self.scores) - truth) ** 2) * self.scale**2


def _stacked(link: Link, parts: Floats, flat: Floats, truth: Floats) -> tuple[Floats, float]:
    """The weight of each of (parts, rows, outputs), and the first one's share of their skill."""
    even = np.full(len(parts), 1 / len(parts))

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        value, slopes = loss(link, np.tensordot(weights, parts, 1) + flat, truth)
        return value, np.tensordot(parts, slopes)

    # A number's likelihood depends on its noise, which the even mixture shows.
    noise = 1 if link == "softmax" else 2 * loss_at(even)[0] / len(truth) + 1e-9

    def objective(weights: Floats) -> tuple[float, Floats]:
        (value, gradient), drift = loss_at(weights), weights - even
        return value / noise + _EVEN_PULL * drift @ drift, gradient / noise + 2 * _EVEN_PULL * drift

    weights = minimize(objective, even, jac=True, bounds=[(0, None)] * len(even)).x.round(3)
    none, first, whole = (loss_at(each)[0] for each in (0 * even, np.eye(len(even))[0], weights))
    return weights, float(np.clip((none - first) / max(none - whole, 1e-9), 0, 1))
