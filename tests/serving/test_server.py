"""Starting the service, its token, and a model file that changes under it."""

import asyncio
import re
import shlex
import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import recsys
from recsys.serving import model_file, routes
from recsys.serving.messages import ForSession
from recsys.serving.model_file import ModelFile
from tests.serving.running import running

TOKEN = "a-token-of-enough-length"
BODY = {"items": ["005"], "k": 3}


@pytest.fixture
def path(desk, tmp_path):
    return shutil.copy(desk / "model.npz", tmp_path / "model.npz")


def until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize(
    ("host", "token"),
    [("0.0.0.0", ""), ("::", ""), ("", ""), ("0.0.0.0", "short"), ("127.0.0.1", "two words" * 3)],
)
def test_other_addresses_need_a_sound_token(cli, path, monkeypatch, host, token):
    monkeypatch.setenv("RECSYS_TOKEN", token)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listens"))
    assert "RECSYS_TOKEN" in cli("serve", path, "--host", host, code=2).err


def test_a_damaged_model_or_a_taken_port_stops_the_start(cli, path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli("serve", path, "--port", taken.getsockname()[1], code=2).err
    path.write_bytes(b"junk")
    assert "damaged" in cli("serve", path, "--port", 0, code=2).err


def test_a_token_guards_every_route_and_is_never_logged(path):
    with running(path, TOKEN) as service:
        for route in ("/items/005", "/users/1", "/recommend", "/health", "/openapi.json", "/"):
            for given in ("", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}é"):
                answer = service.ask(route, Authorization=given)
                assert (answer.status, list(answer.json)) == (401, ["error"])
        right = {"Authorization": f"Bearer {TOKEN}", "Host": "shop.example"}
        assert service.ask("/recommend", BODY, **right).status == 200
        assert service.ask("/openapi.json", **right).json["security"] == [{"token": []}]
        service.process.send_signal(signal.SIGINT)
        service.process.wait(60)
    assert len(service.log.read_text().splitlines()) == 1
    assert TOKEN not in service.log.read_text()


def test_a_replaced_model_is_taken_up_and_a_damaged_one_is_not_while_requests_flow(path, desk):
    new, is_over = recsys.fit(desk / "log.csv", "classic"), threading.Event()
    expected = [model.recommend_one(BODY["items"], k=3) for model in (recsys.load_model(path), new)]
    assert expected[0] != expected[1]

    def listed():
        return [place["item"] for place in service.ask("/recommend", BODY).json["items"]]

    def changes():
        seen = [listed()]
        while not is_over.wait(0.005):
            if (latest := listed()) != seen[-1]:
                seen.append(latest)
        return seen

    with running(path) as service, ThreadPoolExecutor() as pool:
        asking = pool.submit(changes)
        try:
            path.write_bytes(path.read_bytes()[:-100])
            until(lambda: "damaged" in (service.ask("/health").json["problem"] or ""))
            assert (service.ask("/health").json["status"], listed()) == ("stale", expected[0])
            new.save(path)
            until(lambda: service.ask("/health").json["status"] == "ok")
            assert (service.ask("/health").json["recipe"], listed()) == ("classic", expected[1])
            path.unlink()
            until(lambda: service.ask("/health").json["status"] == "stale")
        finally:
            is_over.set()
        assert asking.result() == expected


def test_a_model_that_loads_but_cannot_answer_is_not_taken_up(path, monkeypatch):
    file = ModelFile(path)
    before = file.answering.for_session(ForSession(**BODY))
    recsys.load_model(path).with_rules(items=["absent"]).save(path)
    file.refresh()
    assert "may be listed" in file.health()["problem"]
    monkeypatch.setattr(model_file, "load_model", lambda _: 1 / 0)
    path.write_bytes(b"")
    file.refresh()
    assert file.health()["problem"] == "Cannot load model.npz."
    assert file.answering.for_session(ForSession(**BODY)) == before


def test_a_failure_is_told_to_the_log_and_not_to_the_client(path, monkeypatch, caplog):
    file, sent = ModelFile(path), []
    monkeypatch.setattr(file.answering, "for_item", lambda _: {}["a secret"])
    scope = {"type": "http", "method": "GET", "path": "/items/005", "query_string": b""}

    async def send(message):
        sent.append(message)

    answer = routes.service(file, "")(scope | {"headers": [(b"host", b"localhost")]}, None, send)
    with ThreadPoolExecutor() as pool:  # The browser's driver keeps a loop running in this thread.
        pool.submit(asyncio.run, answer).result()
    assert "a secret" in caplog.text
    assert sent[0]["status"] == 500
    assert sent[1]["body"] == b'{"error":"The service failed. Its log has the cause."}'


def test_the_manuals_requests_are_answered(tmp_path):
    root = Path(__file__).parents[2]
    recsys.fit(root / "data" / "synthetic_events.csv").save(path := tmp_path / "shop.npz")
    calls = re.findall(r"^curl (.*)", (root / "docs" / "shop-lists.md").read_text("utf-8"), re.M)
    assert len(calls) >= 2
    with running(path) as service:
        for address, *data in map(shlex.split, calls):
            answer = service.ask(address.removeprefix("localhost:8000"), *data[1:]).json
            assert (len(answer["items"]), answer["fallback"]) == (8, False)


def test_a_model_of_the_first_release_is_served(golden):
    answering = ModelFile(golden / "format-1" / "blend.npz").answering
    item = answering.model.catalogue.id_list[3]
    answer = answering.for_session(ForSession(items=[item]))
    assert [place["item"] for place in answer["items"]] == answering.model.recommend_one([item])
