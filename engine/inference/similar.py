"""The training rows that are most like given ones."""

import reprlib
from collections.abc import Iterable
from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from engine._compute.arrays import Floats, Ints
from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.fields import FieldOptions, Fields, entry_size, field_reader
from engine.inference.filters import Where, passing
from engine.model import Model, Predictor
from engine.neighbors import Index
from engine.neighbors.subset import Subset
from engine.options import Limits
from engine.tables import FileOptions, Label, Rows, spelling


class NeighborOptions(FieldOptions, FileOptions):
    rows_optional = True

    k: int = Field(10, ge=1, le=100_000)
    """The most rows to give for each query."""
    max_distance: Annotated[float, Field(ge=0)] | None = None
    """Leave out rows that are further than this."""
    where: Where = Field(default_factory=dict)
    """Only rows whose columns have these values, or meet these conditions."""
    ids: list[Label] = Field(default_factory=list)
    """The model's own rows, in place of new ones. None finds itself."""


class SimilarRow(TypedDict):
    row: int
    id: Label | None
    label: Label | None
    distance: float
    line: NotRequired[int]
    entity: NotRequired[int]
    probability: NotRequired[float]
    fields: NotRequired[Fields]


def similar(
    model: Model, rows: Rows, options: NeighborOptions, limits: Limits
) -> Iterable[list[SimilarRow]]:
    """Exactly the k nearest rows that pass, nearest first. Each list is made as it is read."""
    everyone = model.everyone
    data, shown = everyone.data, options.fields_of(model.schema)
    read = field_reader(data, shown)
    own = _named(everyone, options.ids)
    points = everyone.reference.points[own] if options.ids else model.space.embed(rows.values)
    search: Index | Subset = everyone.reference.index
    k = min(options.k + bool(options.ids), len(data))
    if options.where:
        search = _subset(everyone, options.where)
        k = min(k, search.count)
    limits.enforce("max_answer_values", len(points) * k * entry_size(model.schema, shown))
    if not (k and len(points)):
        return [[] for _ in points]
    found, distances = search.nearest(points, k)
    wanted = distances <= (np.inf if options.max_distance is None else options.max_distance)
    wanted &= found != own[:, None] if options.ids else True

    def listed(places: Ints, distances: Floats) -> list[SimilarRow]:
        labels = data.target.labels_at(places)
        columns = places.tolist(), data.numbers[places].tolist(), labels, distances.tolist()
        entries = []
        for place, row, label, distance in zip(*columns, strict=True):
            entries.append(SimilarRow(row=row, id=data.id_of(row), label=label, distance=distance))
            if line := data.line_of(row):
                entries[-1]["line"] = line
            if fields := read(place):
                entries[-1]["fields"] = fields
        return entries

    each = zip(found, distances, wanted, strict=True)
    return (listed(near[kept][: options.k], far[kept][: options.k]) for near, far, kept in each)


@remembered
def _subset(predictor: Predictor, where: Where) -> Subset:
    return Subset(predictor.reference.index, passing(predictor, where))


def _named(predictor: Predictor, ids: list[Label]) -> Ints:
    """Of rows that share an id, the last. Rows that have no ids go by their numbers."""
    places = _places(predictor) if ids else {}
    if unknown := [name for name in ids if spelling(name) not in places]:
        raise InvalidOption(
            f"`ids` names {reprlib.repr(unknown[0])}, which no row of the model has.", option="ids"
        )
    return np.array([places[spelling(name)] for name in ids], np.int64)


@remembered
def _places(predictor: Predictor) -> dict[str, int]:
    data = predictor.data
    names = data.numbers.tolist() if data.ids is None else map(data.id_of, data.numbers.tolist())
    return {spelling(name): at for at, name in enumerate(names) if name is not None}
