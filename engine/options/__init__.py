"""How options and limits are declared and checked. Each floor declares its own options."""

from engine.options.base import Options, parse
from engine.options.limits import Limits

__all__ = ["Limits", "Options", "parse"]
