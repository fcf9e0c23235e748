"""The only place that computes neighbours."""

from engine.neighbors.index import Index, Neighbors
from engine.neighbors.layout import Layout

__all__ = ["Index", "Layout", "Neighbors"]
