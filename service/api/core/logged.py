"""The rows that stand in for a request's own, where it names an alias and brings none."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from engine.errors import InvalidData
from engine.model import Trained
from engine.tables import Table
from service.api.core.admission import Demand
from service.api.core.context import Context
from service.live.logged import logged_table
from service.registry.records import ID

Result = TypeVar("Result")


async def read_log(
    context: Context,
    name: str,
    model: Trained,
    read: Callable[[Table], Result],
    *,
    with_outcomes: bool,
) -> Result:
    if ID.fullmatch(name):
        raise InvalidData("There are no rows. Send some, or name an alias that keeps a log.")
    alias = await context.run_io(context.aliases.get, name)
    await context.catch_up_with_log(alias)
    table = partial(logged_table, context.log, alias, model.schema, with_outcomes=with_outcomes)
    return await context.compute(lambda: read(table()), Demand(model, "log", is_costly=True))
