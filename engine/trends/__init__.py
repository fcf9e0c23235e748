"""The trend: a model of the whole table, which takes a share of an answer beside the near rows.

It is a sum of components, each in a file of its own: `additive`, `trees` and `ngrams`.
"""

from engine.trends.trend import Trend

__all__ = ["Trend"]
