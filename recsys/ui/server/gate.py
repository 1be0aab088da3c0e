"""Only this machine may use the app, unless a password is set. Then everyone needs that."""

import os
import secrets
from contextlib import suppress
from urllib.parse import parse_qs, quote

import streamlit as st
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from recsys.core.access import host_in, is_loopback, same
from recsys.ui.server.password import LEAST_LENGTH, Guesses

_COOKIE = "recsys_pass"
_LONGEST_FORM = 4096
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Recsys Explorer</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta name="referrer" content="same-origin"><link rel="icon" href="data:,">
<body style="font: 18px/1.5 system-ui; max-width: 28em; margin: 20vh auto; padding: 0 1em">
<h1>Recsys Explorer</h1>{}</body></html>"""
_FORM = """<form method="post"><label>Password <input type="password" name="password" autofocus
style="font: inherit"></label> <button style="font: inherit">Open</button></form>"""
_WRONG = f"{_FORM}<p>That is not the password.</p>"
_BUSY = f"{_FORM}<p>Too many passwords are being tried. Try again in a moment.</p>"
_CLOSED = """<p>This server can be reached from other machines and has no password, so it shows no
data. Start it with <code>recsys app --host ADDRESS</code>, which asks for one.</p>"""
_WEAK = f"""<p>This server's password is too short, so it shows no data. Start it with
{LEAST_LENGTH} or more characters in <code>RECSYS_PASSWORD</code>.</p>"""
_FOREIGN = """<p>This request came from another site's page. If the app is behind a proxy, have
that pass on the browser's <code>Host</code> header, with its port.</p>"""
# Streamlit would try its socket for ever. A reload shows the form, at the same address.
_WATCH = """<span id="gate"></span>
<style>.stElementContainer:has(#gate) { display: none }</style>
<script>window.gateWatch ??= setInterval(async () => {
    if (document.querySelector("[data-test-connection-state=CONNECTED]")) return;
    const answer = await fetch(location.href, {method: "HEAD", cache: "no-store"}).catch(() => {});
    if (answer?.status === 401) location.reload();
}, 2000)</script>"""


class Gate:
    """ASGI middleware in front of every page, download, upload and socket."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.password = os.environ.get("RECSYS_PASSWORD", "")
        self.ticket = secrets.token_urlsafe()
        self.guesses = Guesses(self.password)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp
        if scope["type"] == "lifespan":
            answer = self.app
        elif refusal := self._refusal(connection := HTTPConnection(scope)):
            answer = WebSocketClose() if scope["type"] == "websocket" else _page(refusal, 403)
        elif not self.password or same(connection.cookies.get(_COOKIE, ""), self.ticket):
            answer = self.app
        elif scope["type"] == "websocket":
            answer = WebSocketClose()
        else:
            answer = await self._ask(Request(scope, receive))
        await answer(scope, receive, send)

    def _refusal(self, connection: HTTPConnection) -> str | None:
        """Why not even the password would admit this request."""
        if _is_cross_origin(connection):
            return _FOREIGN
        if self.password:
            return _WEAK if len(self.password) < LEAST_LENGTH else None
        return None if _is_local(connection) else _CLOSED

    async def _ask(self, request: Request) -> Response:
        if request.method != "POST" or not (guess := await _guess_in(request)):
            return _page(_FORM, 200 if request.method == "GET" else 401)
        is_right = await self.guesses.is_right(guess, request.client.host if request.client else "")
        if not is_right:
            return _page(_BUSY, 429) if is_right is None else _page(_WRONG, 401)
        path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"/{quote(path.lstrip('/'))}?{query}".removesuffix("?"), 303)
        response.set_cookie(_COOKIE, self.ticket, httponly=True, secure=_is_secure(request))
        return response


def ask_again_after_restart() -> None:
    """Have this tab show the form, once a restart has signed it out."""
    st.html(_WATCH, unsafe_allow_javascript=True)


def _is_local(connection: HTTPConnection) -> bool:
    named = host_in(connection.headers.get("host", ""))
    reached_at = (connection.scope.get("server") or [""])[0]
    return all(map(is_loopback, (named, reached_at, st.get_option("server.address"))))


def _is_cross_origin(connection: HTTPConnection) -> bool:
    """Exact, like Streamlit's own test, past which it asks a public service for our address."""
    host = connection.headers.get("host", "")
    schemes = ["https"] if _is_secure(connection) else ["http", "https"]  # A proxy may not say.
    ours = {f"{scheme}://{host}" for scheme in schemes}
    return not ours.issuperset(connection.headers.getlist("origin"))


def _is_secure(connection: HTTPConnection) -> bool:
    return connection.scope["scheme"] in ("https", "wss")


async def _guess_in(request: Request) -> str:
    """The form's password, or nothing if the form is too long, cut off or malformed."""
    body = b""
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            if len(body := body + chunk) > _LONGEST_FORM:
                return ""
        return parse_qs(body.decode(errors="replace")).get("password", [""])[0]
    return ""


def _page(content: str, status: int) -> Response:
    return HTMLResponse(_PAGE.format(content), status, {"Cache-Control": "no-store"})
