"""What a matching model says of new records, of pairs of them, and what it would ask."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from engine._compute.arrays import Ints
from engine.errors import InvalidOption
from engine.inference import Answer, PredictOptions
from engine.inference.evidence.reasons import Effect, Reason
from engine.inference.fields import Fields, entry_size, field_reader
from engine.inference.matching import Matching, MatchOptions
from engine.inference.questions import PairFields, PairQuestion, QuestionOptions
from engine.inference.similar import NeighborOptions, SimilarRow
from engine.linkage import Compared, Identified
from engine.options import Limits
from engine.tables import Label, Rows, Values
from engine.tasks.matching.marks import name_of, places_named
from engine.tasks.matching.model import MatchingModel
from engine.tasks.matching.records import compared, records_of

_CANDIDATES = 10  # that are listed, unless the options say otherwise
_VALUES_PER_EFFECT = 25


def identify(model: MatchingModel, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    values, fields = rows.values, options.fields_of(model.schema)
    read = field_reader(model.data, fields)
    k = min(options.max_neighbors or options.k or _CANDIDATES, len(model.data))
    sizes = {
        "probabilities": 1,
        "neighbors": k * entry_size(model.schema, fields),
        "reasons": _VALUES_PER_EFFECT * values.width,
    }
    size = 1 + sum(sizes[name] for name in options.include)
    limits.enforce("max_answer_values", len(values) * size)
    evidence: dict[str, list[Any]] = {name: [] for name in options.include}
    predictions: list[Label | None] = []
    if len(values):
        found = model.identify(values, k if "neighbors" in evidence else 1)
        is_told = (found.clusters >= 0) & (found.probabilities >= (options.min_probability or 0))
        predictions = np.where(is_told, found.clusters.astype(object), np.array(None)).tolist()
        if "probabilities" in evidence:
            evidence["probabilities"] = found.probabilities[:, None].tolist()
        if "neighbors" in evidence:
            evidence["neighbors"] = _candidates(model, found, read)
            for entries, entity in zip(evidence["neighbors"], found.clusters, strict=True):
                for rank, entry in enumerate(entries):  # an answer rests on the likeliest alone
                    entry["weight"] = float(entity >= 0 and not rank)
        if "reasons" in evidence:
            evidence["reasons"] = _reasons_against(model, values, found.best)
    ids, lines = rows.listed_ids, rows.listed_lines
    return Answer(
        predictions, evidence, ids=ids, lines=lines, warnings=list(rows.warnings), size=size
    )


def compare(model: MatchingModel, rows: Rows, options: MatchOptions) -> Matching:
    if not len(rows.values):
        return Matching([], [], rows.warnings)
    first, second = rows.values[::2], rows.values[1::2]
    judged = _compared(model, first, second, effects=bool(options.include))
    reasons = _reasons(model, first, judged, [None] * len(first)) if options.include else []
    return Matching(
        judged.distances.tolist(), judged.probabilities.tolist(), rows.warnings, reasons
    )


def neighbors(
    model: MatchingModel, rows: Rows, options: NeighborOptions, limits: Limits
) -> list[list[SimilarRow]]:
    """Of the candidates that the search raises, which may be fewer than `k`."""
    data, fields = model.data, options.fields_of(model.schema)
    read, own = field_reader(data, fields), places_named(data, options.ids)
    if (own < 0).any():
        name = reprlib.repr(options.ids[int(own.argmin())])
        raise InvalidOption(f"`ids` names {name}, which no row of the model has.", option="ids")
    values = data.values[own] if options.ids else rows.values
    k = min(options.k + bool(options.ids), len(data))
    limits.enforce("max_answer_values", len(values) * k * entry_size(model.schema, fields))
    furthest = np.inf if options.max_distance is None else options.max_distance
    selves = data.numbers[own].tolist() or [None] * len(values)
    lists = []
    for entries, row in zip(
        _candidates(model, model.identify(values, k), read), selves, strict=True
    ):
        near = [each for each in entries if each["row"] != row and each["distance"] <= furthest]
        lists.append(sorted(near[: options.k], key=lambda each: each["distance"]))
    return lists


def questions(model: MatchingModel, options: QuestionOptions, limits: Limits) -> list[PairQuestion]:
    data = model.data
    fields = data.schema.names if options.fields is None else options.fields
    read = field_reader(data, fields)
    limits.enforce("max_answer_values", 2 * options.limit * entry_size(data.schema, fields))
    ends, probabilities = model.linker.questions(model.entities, model.marks, options.limit)
    names = [name_of(data, place) for place in ends.ravel().tolist()]
    # A row with no id cannot be named if its number is another's id.
    is_named = np.all(places_named(data, names).reshape(-1, 2) == ends, axis=1)
    asked = []
    for at in np.flatnonzero(is_named):
        question = PairQuestion(
            a=names[2 * at], b=names[2 * at + 1], probability=float(probabilities[at])
        )
        if fields:
            question["fields"] = PairFields(a=read(ends[at, 0]) or {}, b=read(ends[at, 1]) or {})
        asked.append(question)
    return asked


def _candidates(
    model: MatchingModel, found: Identified, read: Callable[[int], Fields | None]
) -> list[list[Any]]:
    def entry(place: int, distance: float, probability: float) -> SimilarRow:
        row, entity = int(model.data.numbers[place]), int(model.entities[place])
        described = SimilarRow(
            row=row,
            id=model.data.id_of(row),
            label=entity,
            entity=entity,
            distance=distance,
            probability=probability,
        )
        if line := model.data.line_of(row):
            described["line"] = line
        if fields := read(place):
            described["fields"] = fields
        return described

    near = found.candidates
    lists = zip(
        near.rows.tolist(), near.distances.tolist(), near.probabilities.tolist(), strict=True
    )
    return [[entry(*each) for each in zip(*own, strict=True) if each[0] >= 0] for own in lists]


def _compared(model: MatchingModel, first: Values, second: Values, *, effects: bool) -> Compared:
    a, b = records_of(model.schema, first), records_of(model.schema, second)
    return model.linker.compare(a, b, effects=effects, marks=model.marks)


def _reasons_against(model: MatchingModel, values: Values, places: Ints) -> list[Reason]:
    """Why each record is, or is not, the row at its place. One with no candidate has no effects."""
    reasons = [Reason(label=None, base=0.0, effects=[]) for _ in places]
    if len(judged_rows := np.flatnonzero(places >= 0)):
        own, others = values[judged_rows], places[judged_rows]
        judged = _compared(model, own, model.data.values[others], effects=True)
        found = _reasons(model, own, judged, model.entities[others].tolist())
        for row, reason in zip(judged_rows, found, strict=True):
            reasons[row] = reason
    return reasons


def _reasons(
    model: MatchingModel, values: Values, judged: Compared, labels: list[Any]
) -> list[Reason]:
    places, bases, by_column = compared(model.schema), judged.base, judged.effects
    assert bases is not None and by_column is not None

    def effects(row: int) -> list[Effect]:
        return [
            Effect(
                column=model.schema.names[places[at]],
                value=values.cell(row, places[at]),
                effect=float(by_column[row, at]),
            )
            for at in np.argsort(-np.abs(by_column[row]), kind="stable")
        ]

    return [
        Reason(label=label, base=float(bases[row]), effects=effects(row))
        for row, label in enumerate(labels)
    ]
