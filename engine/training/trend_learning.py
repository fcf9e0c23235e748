"""Learning a trend on inner folds, so that each row also has a prediction that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack

from engine._compute.arrays import Floats, Singles
from engine._compute.threads import parallel_map
from engine.spaces.encoders.text import lexicon_of
from engine.spaces.terms import Terms
from engine.tables import Dataset
from engine.text.grams import GramWeights
from engine.training.progress import Progress
from engine.training.splits import Split
from engine.trends import Trend
from engine.trends.additive import Additive, AdditiveFitter, prior_of
from engine.trends.boosting import SETTINGS, Boosted, boost
from engine.trends.forest import Forest
from engine.trends.links import Link, expected, flat_scores, loss
from engine.trends.trend import Member
from engine.trends.wording import fit_wording

FOLDS = 5
_PENALTIES = 200, 50, 12, 3, 0.6, 0.1  # tried until one does worse
_PLENTY = 8000  # rows × outputs, from which two folds are enough to choose the penalty
_GRAM_PENALTIES = {"softmax": [1.0, 0.3, 0.1, 0.03], "number": [10.0, 3.0, 1.0]}
_MOST_TRIED = 20_000_000  # grams × outputs, past which the least penalty is taken untried
_MOST_BOOSTED_CLASSES = 20  # each has trees of its own
_EVEN_PULL = 2  # on the parts' weights, towards their mean, in units of log-likelihood


Plan = tuple[Split, dict[str, Any]]  # and LightGBM's settings


class Grown(NamedTuple):
    trees: Boosted
    scores: Floats  # of its split's held rows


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
    text_sizes: Floats  # how far each text's wording moves the scores, beside the terms' 1

    @classmethod
    def of(
        cls, data: Dataset, splits: list[Split], progress: Progress, sketched: Sequence[Grown] = ()
    ) -> Self:
        """Trees that were `sketched` on the same splits are not grown again."""
        terms = Terms.fit(data)
        design = terms.design(positions := terms.positions(data.values.dense))
        held = np.concatenate([rows for _, rows in splits])
        fits = [_Additives(data, link, terms, design, splits, progress) for link in _links(data)]
        best = min(fits, key=lambda fit: fit.squared_error)
        link, outputs, flat = best.link, best.outputs, flat_scores(best.link, best.outputs)
        progress.advance(0.3)

        affordable = outputs.shape[1] <= _MOST_BOOSTED_CLASSES and positions.shape[1] > 0
        plans, kinds = _plans(splits if affordable else []), len(SETTINGS) * affordable
        grown = [*sketched][: len(plans)]
        grown += _grow(data, terms, positions, outputs, link, plans[len(grown) :], progress)
        parts: Any = [best.scores]
        parts += [np.vstack([each.scores for each in grown[at::kinds]]) for at in range(kinds)]
        wording = _Wording(data, link, outputs, splits, progress)
        parts = np.array([*parts, *([wording.scores + flat] if wording.lexicons else [])]) - flat
        weights, additivity = _stacked(link, parts, flat, outputs[held])
        of_terms, of_text = weights[: 1 + kinds], weights[1 + kinds :].sum()
        members, gains = [], []
        for fold, additive in enumerate(best.models):
            own = [each.trees for each in grown[fold * kinds :][:kinds]]
            bias = weights[0] * additive.bias + (1 - of_terms.sum()) * flat
            forest = Forest.join([each.forest for each in own], of_terms[1:])
            unseen = data.numbers[splits[fold][1]]
            words = [GramWeights.of(of_text * each) for each in wording.weights[fold]]
            members.append(Member(weights[0] * additive.effects, bias, forest, unseen, words))
            gain = own[0].gains if own else np.zeros(positions.shape[1])
            gains.append(gain / (gain.sum() or 1))
        codes = np.arange(outputs.shape[1])
        trend = Trend(
            terms, link, members, best.offset, best.scale, codes, codes[:0], wording.lexicons
        )
        moved = _size(np.tensordot(of_terms, parts[: len(of_terms)], 1))
        sizes = of_text * wording.sizes / (moved + 1e-9)
        effects = [model.effects for model in best.models]
        return cls(data, splits, trend, design, effects, gains, additivity, sizes)


def takes_shortcuts(data: Dataset) -> bool:
    """Classes from numbers alone lose nothing by longer steps and fewer judges. Others do."""
    return data.schema.all_numbers and not data.target.is_number


def sketch(data: Dataset, splits: list[Split], progress: Progress) -> list[Grown]:
    """The first fold's trees for a table of classes, from which a `Study` can go on."""
    terms, plans = Terms.fit(data), _plans(splits[:1])
    positions = terms.positions(data.values.dense)
    return _grow(data, terms, positions, data.target.outputs, "softmax", plans, progress)


def _plans(splits: list[Split]) -> list[Plan]:
    return [(split, each | {"seed": at}) for at, split in enumerate(splits) for each in SETTINGS]


def _grow(
    data: Dataset,
    terms: Terms,
    positions: Floats,
    outputs: Floats,
    link: Link,
    plans: list[Plan],
    progress: Progress,
) -> list[Grown]:
    def grow(plan: Plan) -> Grown:
        (_, held), known = plan[0], (positions, len(terms.quantities), outputs, link)
        trees = boost(*known, *plan, lambda: progress.overdue, hasty=takes_shortcuts(data))
        trees.forest.add_to(scores := np.zeros(outputs[held].shape), positions[held])
        return Grown(trees, scores)

    return parallel_map(grow, plans)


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

        def fit(penalty: float, count: int) -> tuple[list[Additive], Floats, Floats]:
            """On the first folds: the models, their scores of the held rows, and the truth."""
            models = parallel_map(partial(AdditiveFitter.fit, penalty=penalty), fitters[:count])
            held = [rows for _, rows in splits[:count]]
            scores = [model.scores(design[rows]) for model, rows in zip(models, held, strict=True)]
            return models, np.vstack(scores), outputs[np.concatenate(held)]

        only_lengths = len(data.schema.texts) == len(data.schema.features)
        plenty, least = takes_shortcuts(data) and outputs.size >= _PLENTY, np.inf
        judges = 2 if plenty else len(splits)
        for penalty in _PENALTIES[: 1 if only_lengths else None]:
            if (value := loss(link, *(tried := fit(penalty, judges))[1:])[0]) > least:
                break
            best, chosen, least = tried, penalty, value
            if progress.overdue:
                break
        self.models, self.scores, truth = (
            best if judges >= len(splits) else fit(chosen, len(splits))
        )
        self.squared_error = np.mean((expected(link, self.scores) - truth) ** 2) * self.scale**2


class _Wording:
    """The same for the grams of all the texts together. A table with none has no weights."""

    def __init__(
        self, data: Dataset, link: Link, outputs: Floats, splits: list[Split], progress: Progress
    ) -> None:
        self.lexicons = [lexicon_of(data, column) for column in data.schema.texts]
        self.weights: list[list[Singles]] = [[] for _ in splits]  # by fold, and then by text
        self.sizes = np.empty(0)
        if not self.lexicons:
            return
        each = [
            own.vocabulary.matrix(data.values.texts(own.column).normalized())
            for own in self.lexicons
        ]
        grams, ends = hstack(each, "csr"), np.cumsum([own.shape[1] for own in each])[:-1]
        truth, least = outputs[np.concatenate([held for _, held in splits])], np.inf

        def fit(split: Split, penalty: float) -> list[Singles]:
            known = grams[split[0]], outputs[split[0]], link, penalty
            return np.split(fit_wording(*known, lambda: progress.overdue), ends)

        penalties = _GRAM_PENALTIES["softmax" if link == "softmax" else "number"]
        for penalty in penalties[-1:] if grams.nnz * outputs.shape[1] > _MOST_TRIED else penalties:
            weights = parallel_map(partial(fit, penalty=penalty), splits)
            scores = [
                np.vstack([own[held] @ w[at] for w, (_, held) in zip(weights, splits, strict=True)])
                for at, own in enumerate(each)
            ]
            total = np.sum(scores, axis=0, dtype=np.float64)
            if (value := loss(link, total + flat_scores(link, outputs), truth)[0]) > least:
                break
            self.weights, self.scores, least = weights, total, value
            self.sizes = np.array(list(map(_size, scores)))


def _size(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=0).sum()))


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
