"""From rows to one answer: the predictions, and the evidence that was asked for."""

from engine.inference.answer import Answer, predict, predict_in_parts
from engine.inference.evidence import EVIDENCE
from engine.inference.options import PredictOptions

__all__ = ["EVIDENCE", "Answer", "PredictOptions", "predict", "predict_in_parts"]
