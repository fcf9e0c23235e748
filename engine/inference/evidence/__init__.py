"""The kinds of evidence. A line in `EVIDENCE` makes one a value of `include`, a field of the
answer's schema and a column of its CSV form."""

from engine.inference.evidence.base import Evidence
from engine.inference.evidence.intervals import Intervals
from engine.inference.evidence.margins import Margin
from engine.inference.evidence.neighbors import DecidingRows
from engine.inference.evidence.novelty import Novelty
from engine.inference.evidence.probabilities import Probabilities
from engine.inference.evidence.reasons import Reasons
from engine.inference.evidence.sets import Sets
from engine.inference.evidence.weights import AxisWeights

EVIDENCE: dict[str, type[Evidence]] = {
    "probabilities": Probabilities,
    "margins": Margin,
    "novelty": Novelty,
    "sets": Sets,
    "intervals": Intervals,
    "neighbors": DecidingRows,
    "weights": AxisWeights,
    "reasons": Reasons,
}
