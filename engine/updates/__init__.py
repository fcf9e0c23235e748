"""A model with rows added, removed or relabelled."""

from engine.updates.changes import ChangedRows, Edit
from engine.updates.examples import Examples
from engine.updates.options import RevisionOptions
from engine.updates.revision import rebuilt, revised

__all__ = ["ChangedRows", "Edit", "Examples", "RevisionOptions", "rebuilt", "revised"]
