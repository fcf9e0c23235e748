"""Metric learning and exact nearest-neighbour classification, usable with no server.

`__init__.pyi` lists the public interface. The modules beneath it may change between releases.
Names load on first use, so that a process that needs only the errors starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
