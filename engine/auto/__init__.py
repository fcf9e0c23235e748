"""Settle whatever the caller left to `auto`, on the training rows alone."""

from engine.auto.arena import Candidate
from engine.auto.search import Choice, choose

__all__ = ["Candidate", "Choice", "choose"]
