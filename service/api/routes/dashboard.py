"""The dashboard's page and assets. They hold no data, so they need no key."""

from fastapi import Request, Response
from fastapi.responses import FileResponse

from service.api.openapi.operations import operation
from service.api.routing import new_router
from service.errors import NotFound
from service.web.assets import ASSETS, HEADERS, MEDIA_TYPES

router = new_router("dashboard")


@router.get("/", include_in_schema=False, **operation("getDashboard", "public"))
async def get_dashboard(request: Request) -> Response:
    return _file("index.html")


@router.get("/assets/{name:path}", include_in_schema=False, **operation("getAsset", "public"))
async def get_asset(name: str, request: Request) -> Response:
    return _file(name)


def _file(name: str) -> Response:
    if (path := ASSETS.get(name)) is None:
        raise NotFound("The dashboard has no such file.")
    return FileResponse(path, headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])
