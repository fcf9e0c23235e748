"""The headers and the errors that operations share."""

from http import HTTPStatus

from service.api.openapi.walk import Json
from service.api.responses import problems
from service.api.v2.inputs import JSON_LENGTH

_HEADERS = {
    "X-Request-Id": "The request's id in the log: the one sent, or a new one.",
    "Location": "The job's path.",
    "ETag": "The alias's version, for `If-Match`.",
    "Content-Disposition": "A name for the file.",
    "Retry-After": "Seconds to wait before trying again.",
    "WWW-Authenticate": "`Bearer`.",
    JSON_LENGTH: "The length of the JSON, where binary tensors follow it.",
}
_HEADER_BY_STATUS = {
    201: "Location",
    202: "Location",
    401: "WWW-Authenticate",
    429: "Retry-After",
    503: "Retry-After",
}
_DETAILS = {
    "unreadable_body": "The body is empty. Send the rows as JSON, or as a file.",
    "unauthorized": "Send a valid API key, as `Authorization: Bearer KEY`.",
    "forbidden": "This key has the scope `predict`, and this needs `read`.",
    "not_found": "There is no model 'iris'. To see them all, send `GET /models`.",
    "request_timeout": "No more of the body came for 60 s. Send the request again.",
    "not_ready": "The model is running, and only a ready one answers.",
    "precondition_failed": "The alias is not as `If-Match` has it. `GET` it for its `ETag`.",
    "too_large": "The limit on rows in one call is 1,000,000, and this has at least 1,200,000.",
    "invalid_data": "The rows have 3 columns, but the model has 2 features.",
    "queue_full": "The queue is full. Try again shortly.",
    "artifact_damaged": "The model's artifact is missing. Restore it, or train the model again.",
    "unavailable": "The database is down, busy or full. Try again shortly.",
}
_PROTOCOL_ERROR = {
    "title": "InferenceError",
    "type": "object",
    "properties": {"error": {"type": "string"}},
    "required": ["error"],
}
_REQUEST_ID = {
    "name": "X-Request-Id",
    "in": "header",
    "description": "An id of your own for the log, of up to 128 letters, digits and `_.:=-`.",
    "schema": {"type": "string"},
}


def reference(kind: str, name: str) -> Json:
    return {"$ref": f"#/components/{kind}/{name}"}


def shared() -> Json:
    return {
        "parameters": {"RequestId": _REQUEST_ID},
        "headers": {
            name: {"description": about, "schema": {"type": "string"}}
            for name, about in _HEADERS.items()
        },
    }


def headers(status: int) -> Json:
    names = "X-Request-Id", _HEADER_BY_STATUS.get(status)
    return {name: reference("headers", name) for name in names if name}


def error(status: int, *, protocol: bool) -> tuple[str, Json]:
    """A response's name, and the response. `protocol` asks for the form that `/v2` has."""
    codes = [code for code, its in problems.STATUSES.items() if its == status]
    code = next(code for code in codes if code in _DETAILS)
    if protocol:
        about, media_type = HTTPStatus(status).phrase, "application/json"
        media = {"schema": _PROTOCOL_ERROR, "example": {"error": _DETAILS[code]}}
    else:
        about, media_type = ", ".join(f"`{code}`" for code in codes), problems.MEDIA_TYPE
        example = problems.problem(code, _DETAILS[code])
        media = {"schema": reference("schemas", "Problem"), "example": example}
    response = {"description": about, "headers": headers(status), "content": {media_type: media}}
    return f"{'InferenceError' if protocol else 'Problem'}{status}", response
