"""Only this machine may use the app, unless a password is set. Then everyone needs that."""

import asyncio
import hmac
import os
import secrets
from ipaddress import ip_address

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_COOKIE = "recsys_pass"
_LONGEST_FORM = 4096
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Recsys Explorer</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<body style="font: 18px/1.5 system-ui; max-width: 28em; margin: 20vh auto; padding: 0 1em">
<h1>Recsys Explorer</h1>{}</body></html>"""
_FORM = """<form method="post"><label>Password <input type="password" name="password" autofocus
style="font: inherit"></label> <button style="font: inherit">Open</button></form>"""
_CLOSED = """<p>This server can be reached from other machines and has no password, so it shows no
data. Start it with <code>recsys app --host ADDRESS</code>, which asks for one.</p>"""


class Gate:
    """ASGI middleware in front of every page, download, upload and socket."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.password = os.environ.get("RECSYS_PASSWORD", "")
        self.ticket = secrets.token_urlsafe()
        self.guessing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp
        if scope["type"] == "lifespan" or self._admits(HTTPConnection(scope)):
            answer = self.app
        elif scope["type"] == "websocket":
            answer = WebSocketClose()
        elif not self.password:
            answer = HTMLResponse(_PAGE.format(_CLOSED), 403)
        else:
            answer = await self._ask(Request(scope, receive))
        await answer(scope, receive, send)

    def _admits(self, connection: HTTPConnection) -> bool:
        if self.password:
            return _same(connection.cookies.get(_COOKIE, ""), self.ticket)
        reached_at = (connection.scope.get("server") or [""])[0]
        return is_loopback(reached_at) and is_loopback(st.get_option("server.address"))

    async def _ask(self, request: Request) -> Response:
        size = request.headers.get("content-length", "")
        if request.method != "POST" or not size.isdigit() or int(size) > _LONGEST_FORM:
            return HTMLResponse(_PAGE.format(_FORM), 200 if request.method == "GET" else 401)
        guess = str((await request.form()).get("password", ""))
        async with self.guessing:  # One wrong guess a second, however many are sent at once.
            if not _same(guess, self.password):
                await asyncio.sleep(1)
                return HTMLResponse(_PAGE.format(f"{_FORM}<p>That is not the password.</p>"), 401)
        back = f"/{request.url.path.lstrip('/')}?{request.url.query}".removesuffix("?")
        response = RedirectResponse(back, 303)
        response.set_cookie(
            _COOKIE, self.ticket, httponly=True, secure=request.url.scheme == "https"
        )
        return response


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
