"""The running service answers as the command line does, and refuses what it must."""

import json
import socket
from urllib.parse import quote

import jsonschema
import numpy as np
import pandas as pd
import pytest

from recsys.serving.messages import MOST_BYTES, MOST_EVENTS, MOST_PLACES
from tests.logs import awkward_shop
from tests.serving.running import running

TYPES = {"view": "click", "cart": "cart", "purchase": "order"}


@pytest.fixture(scope="module")
def service(desk):
    with running(desk / "model.npz") as started:
        yield started
        assert "Traceback" not in started.log.read_text()


@pytest.fixture
def written(cli, desk):
    """What `recsys recommend` writes from the same model: each query's places."""

    def run(*options):
        out = desk / "out.parquet"
        cli("recommend", "--model", desk / "model.npz", "-k", 7, *options, "-o", out)
        table = pd.read_parquet(out)
        listed = "neighbour" if "neighbour" in table else "item"
        return {
            query: list(zip(rows[listed], rows.score, rows.reason, strict=True))
            for query, rows in table.groupby(table.columns[0])
        }

    return run


def places(answer, fallback=False):
    assert (answer.status, answer.json["fallback"]) == (200, fallback)
    return [(p["item"], np.float32(p["score"]), p["reason"]) for p in answer.json["items"]]


@pytest.mark.parametrize(
    ("whom", "name"),
    [
        ("items", "together"),
        ("items", "similar"),
        *(("users", name) for name in ("next", "again", "new")),
    ],
)
def test_an_ids_list_is_the_command_lines(service, written, whom, name):
    expected = written("--for", whom, "--list", name)
    assert len(expected) >= 40
    for at, (id_, listed) in enumerate(expected.items()):
        path = quote(id_, safe="/" if at % 2 else "")
        assert places(service.ask(f"/{whom}/{path}?list={name}&k=7")) == listed


@pytest.mark.parametrize(
    ("name", "hide_seen", "has_users"),
    [("clicks", False, False), ("orders", True, False), ("carts", False, True)],
)
def test_a_sessions_list_is_the_command_lines(service, written, desk, name, hide_seen, has_users):
    """The sessions begin as the model's log ends, since a posted one has no time."""
    log = awkward_shop()
    later = log[:200].drop(columns=[] if has_users else "user_id")
    later["timestamp"] = log.timestamp.max() + 1 + 30 * later.groupby("session_id").cumcount()
    later.to_csv(desk / "later.csv", index=False)
    expected = written(desk / "later.csv", "--list", name, *["--hide-seen"] * hide_seen)
    for session, rows in later.groupby("session_id"):
        body = {"items": list(rows.item_id), "types": list(rows.event.map(TYPES))}
        body |= {"user": rows.user_id.iloc[0]} if has_users else {}
        answer = service.ask("/recommend", body | {"list": name, "k": 7, "hide_seen": hide_seen})
        # A customer's habits have aged by a second.
        close = [(i, pytest.approx(s, rel=1e-5 * has_users), r) for i, s, r in expected[session]]
        assert places(answer) == close


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/items/nothing", None),
        ("/users/nobody?list=new", None),
        ("/recommend", {"items": [], "user": 7}),
        ("/recommend", {"items": ["?"], "user": 7}),
        ("/recommend", {"items": []}),
        ("/recommend", {"items": [7, "?"]}),
    ],
)
def test_unknown_ids_get_a_full_list_that_is_marked_and_obeys_the_rules(service, path, body):
    items, _, reasons = zip(*places(service.ask(path, body), fallback=True), strict=True)
    assert (items[0], reasons[0], len(set(items))) == ("<b>4", "Pinned", 20)
    assert set(items) <= set(awkward_shop().item_id) - {"a/b 2"}


def test_an_unknown_user_has_nothing_to_buy_again(service):
    assert places(service.ask("/users/nobody?list=again"), fallback=True) == []


def test_a_known_user_is_served_without_a_known_item(service):
    user = awkward_shop().user_id[0]
    expected = places(service.ask(f"/users/{quote(user)}"))
    assert places(service.ask("/recommend", {"items": [], "user": user})) == expected
    assert places(service.ask("/recommend", {"user": user})) == expected
    listed = places(service.ask("/recommend", {"items": ["?"], "user": user}))
    assert any(reason.startswith("Bought") for _, _, reason in listed)


def test_an_unknown_id_among_known_ones_is_never_listed(service):
    listed = places(service.ask("/recommend", {"items": ["005", "typo"], "k": MOST_PLACES}))
    assert {item for item, _, _ in listed} == set(awkward_shop().item_id) - {"a/b 2"}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/items/005?k=0", None, 400, "Cannot use k"),
        (f"/items/005?k={MOST_PLACES + 1}", None, 400, f"equal to {MOST_PLACES}"),
        ("/items/005?list=next", None, 400, "'together' or 'similar'"),
        ("/users/7?list=similar", None, 400, "'next', 'again'"),
        ("/items/005?n=5", None, 400, "Cannot use n"),
        ("/items/", None, 400, "Cannot use id"),
        ("/recommend", b"", 400, "Invalid JSON"),
        ("/recommend", b'{"items": ["\xff"]}', 400, "Invalid JSON"),
        ("/recommend", b'{"items": ["\\ud800"]}', 400, "Invalid JSON"),
        ("/recommend", b"[" * 5000, 400, "Invalid JSON"),
        ("/recommend", b"[]", 400, "the body"),
        ("/recommend", {}, 400, "the body: Give items, a user"),
        ("/recommend", {"items": "005"}, 400, "Cannot use items"),
        ("/recommend", {"items": ["005", None]}, 400, "Cannot use items.1"),
        ("/recommend", {"items": [True]}, 400, "Cannot use items.0"),
        ("/recommend", {"items": ["005"] * (MOST_EVENTS + 1)}, 400, f"at most {MOST_EVENTS}"),
        ("/recommend", {"items": ["005"], "types": ["cart"] * 2}, 400, "a type for each"),
        ("/recommend", {"items": ["?"], "types": ["cart"] * 2}, 400, "a type for each"),
        ("/recommend", {"items": ["005"], "types": ["sale"]}, 400, "'click', 'cart'"),
        ("/recommend", {"items": ["005"], "k": True}, 400, "Cannot use k"),
        ("/recommend?k=3", {"items": ["005"]}, 400, "in the body"),
        ("/recommend", b" " * (MOST_BYTES + 1), 413, f"{MOST_BYTES:,} bytes"),
        ("/recommend", [b" " * MOST_BYTES, b"{}"], 413, f"{MOST_BYTES:,} bytes"),
        ("/recommend", None, 405, "Method Not Allowed"),
        ("/recommendations", {}, 404, "Not Found"),
        ("/other", None, 404, "/openapi.json"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_told_its_cause(service, path, body, status, cause):
    answer = service.ask(path, body)
    assert (answer.status, answer.headers["content-type"]) == (status, "application/json")
    assert cause in answer.json["error"]


def test_a_body_that_is_too_long_is_refused_before_it_arrives(service):
    answer = service.ask("/recommend", method="POST", **{"Content-Length": str(10**10)})
    assert answer.status == 413


def test_a_client_that_hangs_up_or_sends_long_headers_harms_nobody(service):
    start = b"POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as client:
        client.sendall(start + b"\r\n{")
    with socket.create_connection(("127.0.0.1", service.port), 60) as client:
        client.sendall(start + b"Long: " + b"a" * 70_000)
        assert client.recv(12) == b"HTTP/1.1 400"
    assert service.ask("/health").status == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]", 200), ("shop.example", 403), ("127.0.0.1.example", 403)],
)
def test_without_a_token_it_answers_to_loopback_names_alone(service, host, status):
    assert service.ask("/items/005", Host=host).status == status


def test_the_description_fits_the_requests_and_answers(service):
    described = service.ask("/openapi.json").json

    def check(value, part):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": described["components"]})

    assert list(described["paths"]) == ["/items/{id}", "/users/{id}", "/recommend", "/health"]
    for path, methods in described["paths"].items():
        [(method, operation)] = methods.items()
        body = {"items": ["005"], "list": "carts"} if method == "post" else None
        if body:
            check(body, operation["requestBody"])
            with pytest.raises(jsonschema.ValidationError):
                check(body | {"k": 0}, operation["requestBody"])
        defaults = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
        query = "&".join(f"{name}={s['default']}" for name, s in defaults.items() if name != "id")
        answer = service.ask(f"{path.format(id='005')}?{query}", body)
        check(answer.json, operation["responses"]["200"])
        check(service.ask(path, method="DELETE").json, operation["responses"]["4XX"])
    assert json.dumps(described["security"]) == "[]"
