"""The report says what the commands say, and its own command writes it again."""

import html
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from recsys import demo_shop
from tests.logs import awkward_shop


@pytest.fixture
def report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*arguments):
        cli("report", *arguments, "-o", "first.html")
        return Path("first.html").read_text("utf-8")

    return write


def part(text, element_id):
    return html.unescape(re.search(rf'<(\w+) id="{element_id}">(.*?)</\1>', text, re.S)[2])


def rows_in(text, element_id):
    rows = part(text, element_id).split("<tr")[2:]
    return [re.findall(r"<td[^>]*>(.*?)</td>", row, re.S) for row in rows]


def test_it_opens_with_the_verdict_of_evaluate(cli, report):
    options = "dataset:demo", "-k", "5", "--target", "orders"
    text = html.unescape(report(*options))
    scored = json.loads(cli("evaluate", *options, "--by", "repeats", "--json").out)
    assert text.index(scored["verdict"]) < text.index("<h2>")
    assert re.findall("<h2>(.*)</h2>", text) == [
        "Where it wins and loses",
        "Sample lists",
        "The strongest rules",
        "The most frequent bundles",
        "The data",
        "To reproduce it",
    ]
    assert len(rows_in(text, "scores")) == 1 + len(scored["baselines"])
    for row in scored["slices"]["repeats"]:
        assert f'<td>{row["slice"]}</td><td class="figure">{row["labels"]:,}</td>' in text
    assert text.count("<small>") == 5 * 6  # Reasons, for four items, a session and a customer.
    assert "<script" not in text


def test_the_products_lists_have_their_own_verdict_first_and_beside_them(cli, report):
    options = "dataset:demo", "--exclude", "1002"
    text = html.unescape(report(*options, "--recipe", "classic"))
    scored = json.loads(cli("evaluate", *options, "--for", "items", "-k", "8", "--json").out)
    assert scored["verdict"] in text.split("<h2>")[0]
    above_lists = text.split("<h2>Sample lists")[1].split("<h3>")[0]
    assert f"{scored['verdict']} {scored['notes'][0]}" in above_lists
    assert "On lists for sessions, classic" in text
    assert "EASE is a linear model" in text


def test_its_rules_are_true_of_the_orders_and_follow_the_list_rules(report):
    events = demo_shop().to_frame()
    orders = events[events["type"] == "order"].groupby("item_name")["session"].agg(set)
    rules = rows_in(report("dataset:demo", "--recipe", "classic"), "rules")
    assert len({frozenset(rule[:2]) for rule in rules}) == 8
    for first, second, count, confidence, _ in rules:
        both = len(orders[first] & orders[second])
        assert (count, confidence) == (str(both), f"{both / len(orders[first]):.0%}")
    item_id = events.set_index("item_name")["item"][[name := rules[0][0]]].iloc[0]
    text = report("dataset:demo", "--recipe", "classic", "--exclude", item_id)
    assert not any(name in rule for rule in rows_in(text, "rules"))


def test_its_command_and_settings_write_it_again(cli, report):
    awkward_shop().to_csv("my log.csv", index=False, encoding="utf-16")
    text = report("my log.csv", "--encoding", "utf-16", "--window", "2h", "--metric", "mrr")
    for name in ("recipe.toml", "mapping.toml"):
        Path(name).write_text(part(text, name), "utf-8")
    cli(*shlex.split(part(text, "command"))[1:])
    assert Path("report.html").read_text("utf-8") == text


def test_it_names_no_customer_and_says_why_a_small_log_has_no_verdict(cli, report):
    rows = [(f"u{at % 3}@shop.example", at // 2, f"<b>{at % 5}", at) for at in range(20)]
    frame = pd.DataFrame(rows, columns=["user", "session", "item", "ts"])
    frame.assign(ts=frame["ts"] * 60 + 1_700_000_000).to_csv("log.csv", index=False)
    text = report("log.csv")
    assert "The other lists have no verdict." in text
    assert "For a regular customer" in text
    assert "shop.example" not in text
    assert "<b>1" not in text
    assert "no item 'x'" in cli("report", "log.csv", "--item", "x", "-o", "r.html", code=2).err


@pytest.mark.parametrize("recipe", ["ease", "popular"])
def test_any_recipe_has_one(report, recipe):
    assert f"{recipe} (yours)" in report("dataset:demo", "--recipe", recipe)
