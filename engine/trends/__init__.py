"""The trend: the part of an answer that a model of the whole table gives, beside the near rows'."""

from engine.trends.trend import Trend

__all__ = ["Trend"]
