"""A model with rows added, removed or relabelled."""

from engine.updates.changes import ChangedRows
from engine.updates.options import RevisionOptions
from engine.updates.revision import finished, revised

__all__ = ["ChangedRows", "RevisionOptions", "finished", "revised"]
