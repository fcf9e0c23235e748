"""The space that a trend shapes, in which rows are near when they are alike in what matters. The
API calls its scaling `learned`.

Each quantity is warped to its additive effect, and each level is placed at its own, so a term
counts for as much as it moves the answer. Where the trees gain more from a term than its effect
shows, it acts through interactions, and that much of its own order is kept too. A text counts for
as much as its n-grams move the answer.
"""

import numpy as np

from engine._compute.arrays import Floats
from engine.spaces import Metric, Recipe, Scaling, Space
from engine.spaces.encoders import Encoder
from engine.spaces.encoders.base import ColumnEncoder
from engine.spaces.encoders.blank import BlankEncoder
from engine.spaces.encoders.number import NumberEncoder
from engine.spaces.encoders.place import PlaceEncoder
from engine.spaces.encoders.text import TextEncoder
from engine.spaces.warp import STRAIGHT, Warp
from engine.training.trend_fitting import TrendFit
from engine.trends.additive import orders
from engine.trends.links import LINKS

_AXES = 3  # of a level's place
_LEAST = 0.02  # of the typical term's size, so that rows which differ never coincide
_TEXT_SIZES = 0.1, 10  # beside all the terms together


def trend_space(recipe: Recipe, fit: TrendFit, fold: int | None = None) -> Space:
    """From the effects that one fold learned, or from the served members' mean.
    Its metric is Euclidean."""
    terms, data = fit.trend.terms, fit.data
    which = slice(-len(fit.trend.members), None) if fold is None else [fold]
    gains = fit.gains[which].mean(axis=0)
    masses = np.split(fit.design.mean(axis=0), terms.starts[1:-1])
    effects = np.split(fit.effects[which].mean(axis=0), terms.starts[1:-1])
    effects = [own - mass @ own for own, mass in zip(effects, masses, strict=True)]
    sizes = np.array([_size(*each) for each in zip(effects, masses, strict=True)])
    sizes *= np.sqrt(fit.additivity) / (np.linalg.norm(sizes) or 1)
    excesses = np.sqrt((gains - sizes**2).clip(0) * (1 - fit.additivity))
    excesses += _LEAST / np.sqrt(len(sizes))

    count, rng = len(terms.quantities), np.random.default_rng(0)
    knots = np.split(terms.knots.sources, terms.knots.starts[1:])
    warps, blanks, places = {}, {}, []
    for term, order in enumerate(orders(terms, fit.design)):
        mass, column = masses[term], terms.quantities[term]
        shape = _principal(effects[term], mass, 1)[:, 0]
        line = _principal(np.append(order, mass[:-1] @ order)[:, None], mass, 1)[:, 0]
        line *= 1 if line[-2] >= line[0] else -1
        shape *= 1 if mass @ (shape * line) >= 0 else -1
        heights = sizes[term] * shape + excesses[term] * line
        warps[column] = _continued(knots[term], heights[:-1], sizes[term] + excesses[term])
        if column == data.schema.time_place:
            kept = slice(None) if fold is None else fit.splits[fold].kept
            warps[column] = _ended(knots[term], heights[:-1], data.times[kept].max())
        blanks[column] = STRAIGHT * (abs(heights[-1]) + excesses[term]) * 1.5
    axes = min(_AXES, effects[0].shape[1] - LINKS[fit.trend.link].redundant_outputs)
    for term, mass in enumerate(masses[count:], count):
        # Random corners keep levels apart, as features of 0 and 1 would.
        corners = _principal(rng.normal(size=(len(mass), 2)), mass, 2) * excesses[term]
        place = np.hstack([_principal(effects[term], mass, axes) * sizes[term], corners])
        places.append(np.vstack([place[:-1], np.zeros(axes + 2)]))

    numbers, flags = (kind.fit(data, terms.quantities) for kind in (NumberEncoder, BlankEncoder))
    texts = TextEncoder.fit(data, np.array(data.schema.texts))
    parts: list[ColumnEncoder] = [numbers, flags, texts]
    parts += [PlaceEncoder(terms.levels, np.vstack(places))] if places else []
    encoder = Encoder([part for part in parts if len(part.sources)])
    maps = [warps[at] for at in numbers.sources] + [(STRAIGHT, blanks[at]) for at in flags.sources]
    weights = dict(zip(data.schema.texts, _text_weights(fit.text_sizes), strict=True))
    maps += [(STRAIGHT, STRAIGHT * weights[at]) for at in texts.sources]
    maps += [(STRAIGHT, STRAIGHT)] * (len(encoder.sources) - len(maps))
    warp = Warp.through(*map(list, zip(*(maps[at] for at in encoder.order), strict=True)))
    scaling = Scaling("learned", np.zeros(len(maps)), np.ones(len(maps)), warp)
    return Space(recipe, encoder, scaling, None, Metric.euclidean(len(maps)))


def _text_weights(sizes: Floats) -> Floats:
    """Within bounds, since a sentence vector may know what the n-grams do not show."""
    return (sizes / max(1, sizes.max(initial=0) / _TEXT_SIZES[1])).clip(min=_TEXT_SIZES[0])


def _size(centred: Floats, mass: Floats) -> float:
    return float(np.sqrt(mass @ np.sum(centred**2, axis=1)))


def _principal(effects: Floats, mass: Floats, axes: int) -> Floats:
    """The slots on that many principal axes of their effects, with a total variance of 1."""
    centred = effects - mass @ effects
    directions = np.linalg.eigh((centred.T * mass) @ centred)[1][:, ::-1][:, :axes]
    places = centred @ directions
    return places / _size(places, mass) if _size(places, mass) > 1e-12 else 0 * places


def _continued(knots: Floats, heights: Floats, size: float) -> tuple[Floats, Floats]:
    """With a knot past each end, so that a value far outside the range is far from every row."""
    span, rise = knots[-1] - knots[0], 2 * size * (1 if heights[-1] >= heights[0] else -1)
    ends = [knots[0] - span, *knots, knots[-1] + span]
    return np.array(ends), np.array([heights[0] - rise, *heights, heights[-1] + rise])


def _ended(knots: Floats, heights: Floats, end: float) -> tuple[Floats, Floats]:
    """Flat beyond both ends, so that every later row is as near to the latest rows as can be."""
    span = knots[-1] - knots[0]
    ends = np.array([knots[0] - span, *knots, knots[-1] + span])
    return ends, np.interp(ends.clip(max=end), knots, heights)
