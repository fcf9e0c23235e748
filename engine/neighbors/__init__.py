"""The only place that computes neighbours."""

from engine.neighbors.index import Index, Neighbors

__all__ = ["Index", "Neighbors"]
