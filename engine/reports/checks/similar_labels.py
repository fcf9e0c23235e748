"""Labels that are probably one class, written in several ways."""

from collections import defaultdict
from collections.abc import Iterator

from engine.tables import Dataset, Notice, TableOptions, listed, loose_spelling


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    spellings = defaultdict(list)
    for label in data.target.labels:
        if isinstance(label, str):
            spellings[loose_spelling(label)].append(repr(label))
    if alike := [" and ".join(each) for each in spellings.values() if len(each) > 1]:
        detail = (
            "These labels differ only in case, spacing or a final stop, and are separate classes: "
            f"{listed(alike)}. If they mean the same, write them alike."
        )
        yield Notice("similar_labels", detail, [data.schema.label])
