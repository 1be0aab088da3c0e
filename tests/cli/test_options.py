"""Each option of the commands on logs changes what the command makes, or is refused."""

import shlex
from functools import cache

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from recsys.cli.program import app

COMMANDS = {
    "inspect": "",
    "import": "",
    "neighbours": "-o out.csv",
    "submit": "-o out.csv --table table.csv",
    "evaluate": "",
    "recipe": "",
}
VALUES = {
    "--products": "products.csv",
    "--users": "users.csv",
    "--mapping": "mapping.toml",
    "--encoding": "latin-1",
    "--layout": "baskets",
    "--header": None,
    "--no-header": "",
    "--column": "time=",
    "--event": "view=cart",
    "--idle-gap": "1m",
    "--sessions-per-user": "",
    "--no-sessions-per-user": None,
    "--time-unit": "ms",
    "--date-order": "dmy",
    "--time-zone": "Asia/Seoul",
    "--keep-returns": "",
    "--no-keep-returns": None,
    "--keep": "price=1.5",
    "--drop": "price=0",
    "--since": "2024-01-05",
    "--until": "2024-01-20",
    "--longest-session": "7",
    "--recipe": "classic",
    "--window": "90s",
    "--last-events": "2",
    "--type-weights": "click=9,cart=0.1",
    "--neighbours": "1",
    "--sample": "0.5",
    "--hide-seen": "",
    "--no-hide-seen": None,
    "--learn-from-test": "",
    "--no-learn-from-test": None,
    "--seed": "1",
    "--list": "similar",
    "--least-shared": "9",
    "--exclude": "é1*",
    "--exclude-fees": "",
    "--only": "stock.csv",
    "--active-within": "1d",
    "--price-range": "..1",
    "--max-per": "name=1",
    "--pin": "é1",
    "--boost": "é1*:9",
    "--matrix": "next",
    "--test": "test.csv",
    "--name": "Mine",
    "--rejects": "rejects.csv",
    "--save-mapping": "saved.toml",
    "--held-out": "0.4",
    "--most-sessions": "30",
    "--split-seed": "1",
    "--split-date": "2024-01-18",
    "--for": "users",
    "--target": "carts",
    "--metric": "mrr",
    "--k": "5",
    "--fit-k": "1",
    "--unseen-only": "",
    "--no-unseen-only": None,
    "--count-unknown": "",
    "--no-count-unknown": None,
    "--by": "length",
    "--folds": "2",
    "--outside": "lists.json",
    "--json": "",
}
"""None marks the default's own flag, which is there to overrule a file."""

NEEDS = {
    "--metric": "log.csv --event view=order",
    "--products": "unpriced.csv",
    "--encoding": "latin.csv",
    "--time-unit": "counted.csv",
    "--date-order": "dotted.csv",
    "--time-zone": "counted.csv --since 2024-01-20",
}
"""What these say is true of any file, but makes a difference only to some."""

ELSEWHERE = {"--output", "-o", "--table", "--scheduler", "--chunk-size", "--help"}
"""These never change a result, as other tests hold."""


def flags(command):
    parameters = get_command(app).commands[command].params
    return [flag for each in parameters for flag in each.opts + each.secondary_opts if "--" in flag]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    random, size = np.random.default_rng(0), 1800
    session = np.sort(random.integers(300, size=size))
    seconds = 8000 * session + 60 * (np.arange(size) % 20)
    frame = pd.DataFrame(
        {
            "session_id": 100 + session,
            "user_id": 100 + (session + (random.random(size) < 0.05)) % 70,
            "item_id": [f"é{item}" for item in session % 9 * 9 + random.integers(30, size=size)],
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"),
            "event": random.choice(["view", "view", "cart", "purchase"], size),
            "quantity": random.choice([1, 1, 1, 1, -1], size),
            "price": random.choice([0, 1.5, 1.5, 1.5], size),
        }
    )
    frame["item_id"] = frame.item_id.replace("é20", "postage")
    (tmp_path / "files").mkdir()
    monkeypatch.chdir(tmp_path / "files")
    frame[:1700].to_csv("log.csv", index=False)
    frame.to_csv("latin.csv", encoding="latin-1")
    frame.assign(time=1_704_067_200 + seconds).to_csv("counted.csv")
    frame[:700].to_csv("dotted.csv", date_format="%d.%m.%Y %H:%M")
    frame.drop(columns="price").to_csv("unpriced.csv", index=False)
    frame[1700:].to_csv("test.csv", index=False)
    pd.DataFrame({"item_id": ["é1"], "name": ["Tent"], "price": [9]}).to_csv(
        "products.csv", index=False
    )
    pd.DataFrame({"user_id": [101], "age": [30]}).to_csv("users.csv", index=False)
    (tmp_path / "files" / "stock.csv").write_text("é1\né2", "utf-8")
    (tmp_path / "files" / "mapping.toml").write_text('since = "2024-01-09"')
    (tmp_path / "files" / "lists.json").write_text('{"370": ["é1"]}')
    return tmp_path / "files"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_acts_or_is_refused(command, shop, cli):
    inputs = set(shop.iterdir())

    @cache
    def made(options):
        printed = cli(command, *shlex.split(f"{COMMANDS[command]} {options}"), code=None)
        files = {path.name: path.read_bytes() for path in set(shop.iterdir()) - inputs}
        for name in files:
            (shop / name).unlink()
        return printed.out, files

    assert set(flags(command)) - ELSEWHERE <= VALUES.keys()
    usual, idle = "" if command == "recipe" else "log.csv", []
    assert made(usual)[0]
    for flag in flags(command):
        log, value = NEEDS.get(flag, usual), VALUES.get(flag)
        if value is not None and made(f"{log} {flag} {value}") == made(log):
            idle.append(flag)
    assert not idle
