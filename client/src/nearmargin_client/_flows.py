"""One method for both clients.

A method is written as a flow: a generator that does no waiting itself, but yields each step that
would wait and is sent its result. `@operation` runs it by blocking or by awaiting, as its owner is.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Generator
from contextlib import aclosing, closing
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar, overload

import httpx

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Exchange:
    """Send a request. The body of a success goes to the file `sink`, if there is one."""

    http: Any  # httpx's Client or AsyncClient, to suit the way that the flow is run
    request: httpx.Request
    sink: Path | None

    def block(self) -> httpx.Response:
        with closing(self.http.send(self.request, stream=True)) as response:
            if self.sink is not None and response.is_success:
                with self.sink.open("wb") as file:
                    file.writelines(response.iter_bytes())
            else:
                response.read()
            return response

    async def wait(self) -> httpx.Response:
        async with aclosing(await self.http.send(self.request, stream=True)) as response:
            if self.sink is not None and response.is_success:
                with self.sink.open("wb") as file:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)
            else:
                await response.aread()
            return response


@dataclass(frozen=True)
class Pause:
    seconds: float

    def block(self) -> None:
        time.sleep(self.seconds)

    async def wait(self) -> None:
        await asyncio.sleep(self.seconds)


@dataclass(frozen=True)
class Compute:
    """Work that could hold up an event loop."""

    work: Callable[[], Any]

    def block(self) -> Any:
        return self.work()

    async def wait(self) -> Any:
        return await asyncio.to_thread(self.work)


Flow: TypeAlias = Generator[Exchange | Pause | Compute, Any, Result]


class Blocking:
    """Its operations return their results."""


class Awaiting:
    """Its operations are coroutines."""


class operation(Generic[Arguments, Result]):
    def __init__(self, flow: Callable[Concatenate[Any, Arguments], Flow[Result]]) -> None:
        @wraps(flow)
        def blocking(*args: Any, **kwargs: Any) -> Result:
            return _block(flow(*args, **kwargs))

        @wraps(flow)
        async def awaiting(*args: Any, **kwargs: Any) -> Result:
            return await _await(flow(*args, **kwargs))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, owner: None, kind: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, owner: Awaiting, kind: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    def __get__(self, owner: object, kind: type) -> Any:
        function = self._awaiting if issubclass(kind, Awaiting) else self._blocking
        return function.__get__(owner, kind)


def _block(flow: Flow[Result]) -> Result:
    with closing(flow):
        try:
            step = next(flow)
            while True:
                try:
                    result = step.block()
                except Exception as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(result)
        except StopIteration as end:
            return end.value


async def _await(flow: Flow[Result]) -> Result:
    with closing(flow):
        try:
            step = next(flow)
            while True:
                try:
                    result = await step.wait()
                except Exception as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(result)
        except StopIteration as end:
            return end.value
