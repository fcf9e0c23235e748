"""Record linkage: which rows of a table are the same thing. It knows rows by their places alone.

fields.py, cells.py   records → standardised values
blocking.py           those → candidate pairs, through the `RecordIndex` of index.py
comparisons.py        a pair → its measures, from tokens.py and edits.py
judge.py              measures → log-odds: fellegi_sunter.py, relatives.py, learning.py, rivals.py
clustering.py         judged pairs and marks.py → entities
fitting.py            all of that, for a whole table
linker.py             what is kept, to answer about new records
"""

from engine.linkage.blocking import Blocks, KeyRule
from engine.linkage.cells import Cells
from engine.linkage.clustering import Clustering
from engine.linkage.fellegi_sunter import FellegiSunter
from engine.linkage.fields import Field
from engine.linkage.fitting import Fitted, HeldOut, fit, rebuilt
from engine.linkage.index import RecordIndex
from engine.linkage.judge import Judge
from engine.linkage.linker import Candidates, Compared, Identified, Linker
from engine.linkage.marks import Contradiction, Marks
from engine.linkage.questions import Doubts
from engine.linkage.records import Records
from engine.linkage.rivals import Rivals
from engine.linkage.sources import is_source_heading, looks_like_source
from engine.linkage.tokens import Frequencies

RECORDS: dict[str, tuple[type, str]] = {
    "linker": (Linker, "judge index rivals doubts"),
    "judge": (Judge, "fields prior coefficients forest"),
    "field": (Field, "columns kind convention names"),
    "fellegi_sunter": (FellegiSunter, "m u priors"),
    "record_index": (RecordIndex, "cells frequencies blocks is_gone"),
    "cells": (Cells, "characters starts sizes values sources"),
    "frequencies": (Frequencies, "steps rows"),
    "blocks": (Blocks, "rule entries directory norms"),
    "key_rule": (KeyRule, "paired gram_stride"),
    "rivals": (Rivals, "seats rows scores"),
    "doubts": (Doubts, "ends log_odds"),
}

__all__ = [
    "RECORDS",
    "Candidates",
    "Clustering",
    "Compared",
    "Contradiction",
    "Fitted",
    "HeldOut",
    "Identified",
    "Linker",
    "Marks",
    "Records",
    "fit",
    "is_source_heading",
    "looks_like_source",
    "rebuilt",
]
