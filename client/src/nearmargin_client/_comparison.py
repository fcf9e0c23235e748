"""A comparison of several methods on the same splits."""

from nearmargin_client._flows import Awaiting, Blocking, Flow, operation
from nearmargin_client._jobs import Job


class BaseComparison(Job):
    _collection = "/comparisons"

    @operation
    def plot(self) -> Flow[str]:
        """Each method's errors and margin distribution, as SVG."""
        return (yield from self._session.send("GET", f"{self._path}/plot")).text


class Comparison(BaseComparison, Blocking):
    """From `Client.compare` or `Client.comparison`. `info()` has its `results` and `pairs`."""


class AsyncComparison(BaseComparison, Awaiting):
    """A `Comparison` whose methods are awaited."""
