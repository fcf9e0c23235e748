"""Aliases that learn from feedback."""

from service.live.options import FeedbackOptions
from service.live.processor import FeedbackProcessor

__all__ = ["FeedbackOptions", "FeedbackProcessor"]
