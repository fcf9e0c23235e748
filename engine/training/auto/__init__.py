"""Settle whatever the caller left to `auto`, on the training rows alone."""

from engine.training.auto.search import Choice, choose

__all__ = ["Choice", "choose"]
