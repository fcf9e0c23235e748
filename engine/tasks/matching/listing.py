"""Each row's entity, a page at a time or as whole columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired, Self

import numpy as np
from typing_extensions import TypedDict

from engine._compute.arrays import Ints
from engine.inference.fields import Fields, field_reader
from engine.model import Trained
from engine.tables import Dataset, Label
from engine.tasks.matching.target import entities_of


class EntityRow(TypedDict):
    """`probability` is that the row is in the right entity."""

    id: Label | None
    row: int
    entity: int
    probability: float
    fields: NotRequired[Fields]


@dataclass(frozen=True)
class EntityPage:
    """Rows in the order of their numbers. `next` is the cursor of the page that follows."""

    entities: list[EntityRow]
    next: str | None


@dataclass(frozen=True, eq=False)
class EntityListing:
    data: Dataset
    places: Ints  # of the rows that are listed
    fields: list[str]
    read: Callable[[int], Fields | None]

    @classmethod
    def of(
        cls, model: Trained, first: int, min_size: int, fields: list[str], *, distinct: bool = False
    ) -> Self:
        model.task.require("entities", "An entity")
        data = model.served
        places = np.flatnonzero((data.numbers >= first) & (entities_of(data).row_sizes >= min_size))
        places = np.intersect1d(places, _fullest(data)) if distinct else places
        return cls(data, places, fields, field_reader(data, fields))

    def page(self, limit: int) -> EntityPage:
        shown, later = self.places[:limit], self.data.numbers[self.places[limit : limit + 1]]
        entries = [
            EntityRow(id=name, row=row, entity=entity, probability=probability)
            for name, row, entity, probability in zip(*self._own(shown).values(), strict=True)
        ]
        for entry, place in zip(entries, shown.tolist(), strict=True):
            if fields := self.read(place):
                entry["fields"] = fields
        return EntityPage(entries, str(later[0]) if len(later) else None)

    def columns(self, places: Ints) -> dict[str, list[Any]]:
        """A field that has the name of one of the listing's own columns goes after `fields.`."""
        columns = self._own(places)
        cells = [self.read(place) or {} for place in places.tolist()] if self.fields else []
        return columns | {
            f"fields.{name}" if name in columns else name: [row[name] for row in cells]
            for name in self.fields
        }

    def _own(self, places: Ints) -> dict[str, list[Any]]:
        target, numbers = entities_of(self.data), self.data.numbers[places].tolist()
        return {
            "id": list(map(self.data.id_of, numbers)),
            "row": numbers,
            "entity": target.ids[places].tolist(),
            "probability": target.probabilities[places].tolist(),
        }


def _fullest(data: Dataset) -> Ints:
    """The place of each entity's record that has the fewest blanks, and of those the first."""
    order = np.argsort(np.isnan(data.values.dense).sum(axis=1), kind="stable")
    return order[np.unique(entities_of(data).ids[order], return_index=True)[1]]
