"""Options in the query of a route that takes no rows. A route that takes rows also has options in
its form and its body, so `core.intake` checks them all together."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from pydantic import BeforeValidator, GetCoreSchemaHandler

from engine.options import Limits, Options, parse
from service.api.core.intake import from_text

Chosen = TypeVar("Chosen", bound=Options)

_LIMITS = Limits()  # the defaults, since no query is long enough to reach one


class _WrittenAsText:
    """Reads a query's values as a form's are read, and words a fault as one in a body."""

    def __get_pydantic_core_schema__(
        self, schema: type[Options], handler: GetCoreSchemaHandler
    ) -> Any:
        def read(query: dict[str, str | list[str]]) -> Options:
            fields = [
                (name, text)
                for name, given in query.items()
                for text in (given if isinstance(given, list) else [given])
            ]
            return parse(schema, from_text(schema, fields, _LIMITS))

        return handler.generate_schema(Annotated[schema, BeforeValidator(read)])


InQuery = Annotated[Chosen, _WrittenAsText(), Query()]


async def _refuse_options(_: InQuery[Options]) -> None:
    """`Options` has no fields, so any name in the query is unknown."""


NO_OPTIONS = Depends(_refuse_options)
