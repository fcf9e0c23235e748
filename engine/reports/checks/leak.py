"""One column that gives the label away."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, sample, shuffled
from engine.notices import Remedy
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Dataset, Label, Labels, Notice, TableOptions, listed
from engine.task import Suspect
from engine.text import Texts

_SAMPLE = 3000
ENOUGH_PAIRS = 15  # that disagree by chance. With fewer, a clean column could be luck


class Column(NamedTuple):
    """One column's cells, and the pairs of rows that are adjacent when it is sorted."""

    cells: Floats
    label_gaps: Floats
    are_ordered: bool  # or else the column has categories, and each pair shares one
    mirrors_label: bool  # it has no more values than the label has


def find(data: Dataset, gives_label: Callable[[Labels, Column], bool]) -> list[Suspect]:
    data = data.take(sample(len(data), _SAMPLE))
    data = data.at(shuffled(len(data)))  # the file's order says nothing
    levels, suspects = len(np.unique(data.y.truth)), []
    for at, feature in enumerate(data.schema.features):
        if at == data.schema.time_place:  # which is known before the label is
            continue
        is_text = feature.type == "text"
        readings = [data.values.dense[:, at]]
        if is_text:
            readings = _classes_named(data.values.texts(at), data.target.labels)
        for cells in readings:
            column = _column(cells, data.y.truth, levels, not (is_text or feature.categories))
            if 2 * len(column.label_gaps) >= len(data) and gives_label(data.y, column):
                suspects.append(Suspect(feature.name, is_copy=column.mirrors_label))
                break
    return suspects


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    if leaks := [each.name for each in data.task.suspected_leaks(data)]:
        finding = (
            f"One column alone gives the label, or nearly: {listed([*map(repr, leaks)])}. If it is "
            "not known until the label is, the scores are false."
        )
        remedies = [
            Remedy("To leave it out", "ignore", leaks),
            *if_label_was_guessed(data, options),
        ]
        yield Notice.of("leak", finding, leaks, remedies=remedies)


def _column(cells: Floats, truth: Floats, levels: int, ordered: bool) -> Column:
    cells = np.nan_to_num(cells, nan=np.inf)
    order = np.argsort(cells, kind="stable")
    gaps, ties = np.diff(truth[order]), cells[order][1:] == cells[order][:-1]
    return Column(
        cells=cells,
        label_gaps=gaps if ordered else gaps[ties],
        are_ordered=ordered,
        mirrors_label=bool(np.sum(~ties) < levels),
    )


def _classes_named(texts: Texts, labels: list[Label]) -> list[Floats]:
    """The class that each text names first, and the one that it names last. A text may well have
    words of its class, so only a class's whole name counts."""
    codes = {_words(str(label)): code for code, label in enumerate(labels)}
    if not (names := sorted(filter(None, codes), key=len, reverse=True)):
        return []
    pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, names))})(?![a-z0-9])")
    found = [pattern.findall(_words(text)) for text in texts.normalized()]
    ends = [(codes[own[0]], codes[own[-1]]) if own else (np.nan, np.nan) for own in found]
    return list(np.array(ends, float).T)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
