"""Which unlabelled rows it is most worth labelling.

A model that answers by near rows gains most from a label that brings many doubtful rows nearer to a
labelled one. That is facility location, weighted by doubt. It is submodular, so choosing greedily
is nearly best (Nemhauser et al., 1978), and a row that is like one already chosen gains little.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.supervision import checkpoint
from engine.errors import InvalidOption
from engine.inference.fields import Fields, entry_size
from engine.inference.questions import QuestionOptions, RowQuestion
from engine.model import Model
from engine.neighbors import Index
from engine.options import Limits
from engine.tables import Record, Rows, listed, records_of

_MAX_POOL = 20_000
_REACH = 30  # a label is taken to help only the rows that have it among so many nearest
_LEAST_DOUBT = 1e-3  # of the mean, so that sure rows are still chosen by what they cover


def worth_labelling(
    model: Model, rows: Rows, options: QuestionOptions, limits: Limits
) -> list[RowQuestion]:
    """Fewer than `limit` only if the rest repeat those."""
    if not len(pool := sample(len(rows.values), _MAX_POOL)):
        return []
    names = _fields(model, rows, options)
    size = min(options.limit, len(pool)) * entry_size(model.schema, names)
    limits.enforce("max_answer_values", size)
    predictor, loss = model.predictor, model.task.loss
    points, doubts, predicted, chances = [], [], [], list[float | None]()
    for decision in predictor.decide(rows.values[pool], calibrated=True):
        points.append(decision.points)
        doubts.append(loss.confusion(decision.uncertainty))
        predicted += predictor.data.y.named(decision.winners)
        chances += loss.chances(decision.winners, decision.uncertainty)
    pooled = np.concatenate(points)
    nearest = predictor.reference.index.nearest(pooled).distances[:, 0]

    questions = []
    for at in islice(covering(pooled, np.concatenate(doubts), nearest), options.limit):
        row = int(pool[at])
        question = RowQuestion(
            row=row,
            id=None if rows.ids is None else rows.ids[row],
            prediction=predicted[at],
            probability=chances[at],
        )
        if names:
            own = rows.part(slice(row, row + 1))
            question["fields"] = _shown(records_of(model.schema, own.values, own.sent)[0], names)
        if rows.lines is not None:
            question["line"] = int(rows.lines[question["row"]])
        questions.append(question)
    return questions


def covering(points: Floats, doubts: Floats, distances: Floats) -> Iterator[int]:
    """The points, best first. `distances` are to the nearest labelled row. A point's worth to
    another is that one's doubt, times the share of its squared distance that it would close."""
    count, near = len(points), Index(points).nearest(points, min(_REACH, len(points)))
    # A row that equals a labelled one may still have another label, so it keeps a little worth.
    slack = 0.1 * np.mean(distances**2) + 1e-9
    gaps, squares = distances**2 + slack / 10, near.distances**2
    weights = (doubts + _LEAST_DOUBT * doubts.mean() + 1e-300) / (distances**2 + slack)
    weights /= weights.max()

    def gains_from(rows: slice | Ints) -> NDArray[Any]:
        closed = (gaps[rows, None] - squares[rows]).clip(min=0) * weights[rows, None]
        return np.bincount(near.rows[rows].ravel(), closed.ravel(), count)

    gains, is_open = gains_from(slice(None)), np.ones(count, bool)
    centred = points - points.mean(axis=0)
    norms = np.sum(centred**2, axis=1)
    while is_open.any():
        checkpoint()
        yield (best := int(np.where(is_open, gains, -np.inf).argmax()))
        apart = (norms + norms[best] - 2 * centred @ centred[best]).clip(min=0)
        is_open &= apart > 1e-12 * (norms + norms[best])
        is_open[best] = False
        nearer = np.flatnonzero(apart < gaps)
        gains -= gains_from(nearer)
        gaps[nearer] = apart[nearer]
        gains += gains_from(nearer)


def _fields(model: Model, rows: Rows, options: QuestionOptions) -> list[str]:
    known = list(dict.fromkeys([*model.schema.names, *rows.sent]))
    if unknown := [name for name in options.fields or () if name not in known]:
        columns = listed([*map(repr, known)])
        finding = f"`fields` names {unknown[0][:100]!r}, but the rows have {columns}."
        raise InvalidOption(finding, option="fields")
    return known if options.fields is None else options.fields


def _shown(record: Record, names: list[str]) -> Fields:
    cells = (record[name] for name in names)
    return {name: None if cell != cell else cell for name, cell in zip(names, cells, strict=True)}
