"""The service's routes, behind its guard. Every answer is JSON."""

from collections.abc import Mapping
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from recsys.core.access import host_in, is_loopback, same
from recsys.core.errors import RecsysError
from recsys.serving.messages import MOST_BYTES, Asking, ForItem, ForSession, ForUser
from recsys.serving.model_file import ModelFile, log
from recsys.serving.openapi import description

_METHODS = {
    "recommend": ["POST"],
    **{name: ["GET", "HEAD"] for name in ("items", "users", "health", "openapi.json")},
}
_ANY = TypeAdapter(object)
_HEADERS = frozendict({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})


def service(file: ModelFile, token: str) -> ASGIApp:
    """Starlette's router and middleware are left out, as they add a good part to each request."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = _turned_away(request.headers, token) or _json(await answer(request))
        except Exception as error:
            response = _refusal(error)
        await response(scope, receive, send)

    async def answer(request: Request) -> object:
        """A list takes less time than a hand-over to a thread would, so it is made right here."""
        route = request.scope["path"].split("/", 2)[1:]
        methods = _METHODS.get("".join(route[:1]))
        if methods and request.method not in methods:
            raise HTTPException(405, headers={"Allow": ", ".join(methods)})
        match route:
            case ["recommend"]:
                if request.scope["query_string"]:
                    raise RecsysError("Give the options in the body, not in the address.")
                asked = ForSession.model_validate_json(await _body(request))
                return file.answering.for_session(asked)
            case ["items", id_]:
                return file.answering.for_item(_asked(ForItem, id_, request))
            case ["users", id_]:
                return file.answering.for_user(_asked(ForUser, id_, request))
            case ["health"]:
                return file.health()
            case ["openapi.json"]:
                return described
        raise HTTPException(404)

    described = description(has_token=bool(token))
    return app


def _turned_away(headers: Headers, token: str) -> Response | None:
    if token:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and same(given.strip(), token):
            return None
        cause = "Send the service's token in the header 'Authorization: Bearer TOKEN'."
        return _json({"error": cause}, 401, {"WWW-Authenticate": "Bearer"})
    if _names_loopback(headers.get("host", "")):
        return None
    cause = "Address the service as localhost or 127.0.0.1. For other names, set RECSYS_TOKEN."
    return _json({"error": cause}, 403)


@lru_cache(8)
def _names_loopback(header: str) -> bool:
    return is_loopback(host_in(header))


def _asked[Kind: Asking](kind: type[Kind], id_: str, request: Request) -> Kind:
    return kind.model_validate({**request.query_params, "id": id_})


async def _body(request: Request) -> bytes:
    """Refused as soon as it is known to be too long."""
    body, size = b"", int(request.headers.get("content-length", 0))
    if size <= MOST_BYTES:
        async for chunk in request.stream():
            if len(body := body + chunk) > MOST_BYTES:
                break
    if max(size, len(body)) > MOST_BYTES:
        raise HTTPException(413, f"A request may hold {MOST_BYTES:,} bytes")
    return body


def _refusal(error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status, detail=detail, headers=headers):
            return _json({"error": f"{detail}. See /openapi.json."}, status, headers)
        case ValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the body"
            cause = first["msg"].removeprefix("Value error, ")
            return _json({"error": f"Cannot use {place:.60}: {cause}."}, 400)
        case RecsysError() | ClientDisconnect():
            return _json({"error": str(error)}, 400)
    log.error("A request failed.", exc_info=error)
    return _json({"error": "The service failed. Its log has the cause."}, 500)


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = _ANY.dump_json(content)
    return Response(body, status, {**_HEADERS, **(headers or {})}, "application/json")
