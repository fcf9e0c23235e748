"""Aliases that learn from feedback."""

from service.live.keeper import Keeper
from service.live.options import FeedbackOptions

__all__ = ["FeedbackOptions", "Keeper"]
