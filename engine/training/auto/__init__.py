"""Settle whatever the caller left to `auto`, on the training rows alone.

`plan.py` decides what to try, `search.py` tries it, and `validation.py` scores each try.
"""

from engine.training.auto.search import Choice, choose

__all__ = ["Choice", "choose"]
