"""The gate alone, with a stand-in behind it: Streamlit must never see a cross-origin socket."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from starlette.responses import Response

from recsys.cli import serve
from recsys.ui.server import gate, password

PASSWORD = "correct horse"
RIGHT, WRONG = b"password=correct+horse", b"password=guess"
REACHED = 299
KINDS = ["websocket", "GET", "POST", "PUT", "DELETE", "OPTIONS"]


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str


async def behind(scope, receive, send):
    await Response(status_code=REACHED)({"type": "http"}, receive, send)


async def send_to(app, kind, body=b"", headers=None, **scope):
    """`body` None hangs up."""
    headers = {"host": "127.0.0.1:8501", **(headers or {})}
    scope = {
        **({"type": kind} if kind == "websocket" else {"type": "http", "method": kind}),
        "scheme": "ws" if kind == "websocket" else "http",
        "path": "/",
        "query_string": b"",
        "headers": [(name.encode(), value.encode("latin-1")) for name, value in headers.items()],
        "server": ("127.0.0.1", 8501),
        "client": ("127.0.0.1", 1),
        **scope,
    }
    sent = []

    async def receive():
        return {"type": "http.disconnect" if body is None else "http.request", "body": body}

    async def send(message):
        sent.append(message)

    await app(scope, receive, send)
    if sent[0]["type"] == "websocket.close":
        return Answer(403, {}, "")
    headers = {name.decode(): value.decode() for name, value in sent[0]["headers"]}
    return Answer(sent[0]["status"], headers, sent[1]["body"].decode())


def completed(coroutine):
    """On a thread of its own, since the browser tests leave a loop running on this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def ask(*arguments, **details):
    return completed(send_to(*arguments, **details))


@pytest.fixture
def gate_with(monkeypatch):
    def make(secret):
        monkeypatch.setenv("RECSYS_PASSWORD", secret)
        return gate.Gate(behind)

    monkeypatch.setattr(gate.st, "get_option", {"server.address": "127.0.0.1"}.get)
    return make


def signed_in(app):
    return {"cookie": ask(app, "POST", RIGHT).headers["set-cookie"].partition(";")[0]}


@pytest.mark.parametrize("secret", ["", PASSWORD])
@pytest.mark.parametrize("kind", KINDS)
def test_only_our_own_pages_get_through(gate_with, secret, kind):
    app = gate_with(secret)
    cookie = signed_in(app) if secret else {}
    assert ask(app, kind, headers=cookie).status == REACHED
    assert ask(app, kind, headers=cookie | {"origin": "http://127.0.0.1:8501"}).status == REACHED
    others = ["127.0.0.1:8502", "127.0.0.1", "localhost:8501", "127.0.0.1:8501.example", "[", "é"]
    for origin in ["null", "", *(f"http://{other}" for other in others)]:
        assert ask(app, kind, headers=cookie | {"origin": origin}).status == 403


def test_another_page_cannot_sign_in(gate_with):
    answer = ask(gate_with(PASSWORD), "POST", RIGHT, {"origin": "http://127.0.0.1:8502"})
    assert (answer.status, "set-cookie" in answer.headers) == (403, False)


@pytest.mark.parametrize("host", ["recsys.example", "recsys.example:8443"])
def test_behind_a_proxy_the_origin_is_the_proxy(gate_with, host):
    app = gate_with(PASSWORD)

    def status(origin, scheme):
        headers = signed_in(app) | {"host": host, "origin": origin}
        return ask(app, "websocket", headers=headers, scheme=scheme).status

    assert status(f"https://{host}", "wss") == status(f"https://{host}", "ws") == REACHED
    assert status(f"http://{host}", "wss") == status("https://other.example", "wss") == 403


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_password_only_this_machines_names_lead_here(gate_with, kind):
    for host in ("localhost", "LOCALHOST:8501", "[::1]:8501"):
        assert ask(gate_with(""), kind, headers={"host": host}).status == REACHED
    for host in ("recsys.example", "localhost.example:8501", ""):
        headers = {"host": host, "origin": f"http://{host}"}
        assert ask(gate_with(""), kind, headers=headers).status == 403
    assert ask(gate_with(""), kind, server=("192.0.2.1", 8501)).status == 403


@pytest.mark.parametrize("kind", KINDS)
def test_a_ticket_from_before_a_restart_admits_nobody(gate_with, kind):
    old = signed_in(gate_with(PASSWORD))
    assert ask(gate_with(PASSWORD), kind, headers=old).status in (200, 401, 403)


def test_a_short_password_opens_nothing_however_the_app_is_started(gate_with, cli, monkeypatch):
    app = gate_with("1234567")
    assert {ask(app, kind, b"password=1234567").status for kind in KINDS} == {403}
    assert "too short" in ask(app, "GET").text
    monkeypatch.setattr(serve, "streamlit", lambda _: pytest.fail("It was started."))
    for host in ("127.0.0.1", "0.0.0.0"):
        assert "8 or more characters" in cli("app", "--host", host, code=2).err


@pytest.mark.parametrize("clients", [1, 200])
def test_a_flood_of_guesses_is_checked_slowly_and_leaves_no_backlog(
    gate_with, monkeypatch, clients
):
    app, pauses, real_sleep = gate_with(PASSWORD), [], asyncio.sleep

    async def noted_sleep(seconds):
        pauses.append(seconds)
        await real_sleep(0)

    async def flood():
        wrong = (send_to(app, "POST", WRONG, client=(str(n % clients), 1)) for n in range(200))
        return await asyncio.gather(*wrong, send_to(app, "POST", RIGHT, client=("friend", 1)))

    monkeypatch.setattr(password.asyncio, "sleep", noted_sleep)
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda _: 100.0)
    *wrong, right = [answer.status for answer in completed(flood())]
    checked = min(clients, 7)
    assert (right, wrong.count(401), wrong.count(429)) == (303, checked, 200 - checked)
    assert pauses[1:] == [1] * checked  # After each wrong one, the next check waited a second.


def test_a_later_guess_does_not_skip_the_pause(gate_with):
    async def guess():
        app = gate_with(PASSWORD)
        assert (await send_to(app, "POST", WRONG)).status == 401
        tries = []
        for _ in range(3):
            tries.append(asyncio.create_task(send_to(app, "POST", RIGHT)))
            for _ in range(20):
                await asyncio.sleep(0)
        return [each.result().status if each.done() else "waiting" for each in tries]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(password, "_PAUSE_SECONDS", 3600)
        assert completed(guess()) == [429, 429, "waiting"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([None, RIGHT + b"&" * 5000, b"password=%ff%", b"--x\r\n\xff"]) | st.binary(),
    st.sampled_from(["multipart/form-data", "multipart/form-data; boundary=x", "", "é; charset=x"]),
    st.sampled_from(["²", "-1", "5", "9" * 5000]),
)
def test_a_malformed_form_gets_the_form_again(gate_with, body, kind, length):
    headers = {"content-type": kind, "content-length": length, "host": "[", "cookie": 'é="\\'}
    answer = ask(gate_with(PASSWORD), "POST", body, headers)
    assert (answer.status, 'type="password"' in answer.text) == (401, True)


@pytest.mark.parametrize(
    ("path", "back"),
    [("/fm", "/fm"), ("//other.example", "/other.example"), ("/\\a\r\n", "/%5Ca%0D%0A")],
)
def test_signing_in_leads_back_to_the_same_view_on_this_site(gate_with, path, back):
    answer = ask(gate_with(PASSWORD), "POST", RIGHT, path=path, query_string=b"item=a%26b")
    assert answer.headers["location"] == f"{back}?item=a%26b"
