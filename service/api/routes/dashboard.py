"""The dashboard's page and assets. They hold no data, so they need no key."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from service.api.requests.access import PUBLIC
from service.errors import NotFound
from service.web.assets import ASSETS, HEADERS, MEDIA_TYPES

router = APIRouter(tags=["dashboard"])


@router.get("/", operation_id="getDashboard", dependencies=[PUBLIC], include_in_schema=False)
async def get_dashboard() -> Response:
    return _file("index.html")


@router.get(
    "/assets/{name:path}", operation_id="getAsset", dependencies=[PUBLIC], include_in_schema=False
)
async def get_asset(name: str) -> Response:
    return _file(name)


def _file(name: str) -> Response:
    if (path := ASSETS.get(name)) is None:
        raise NotFound("The dashboard has no such file.")
    return FileResponse(path, headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])
