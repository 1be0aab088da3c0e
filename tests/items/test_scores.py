"""The score of items' lists, what rules cost, and the feed for a real shop."""

import json

import pandas as pd
import pytest

import recsys

KITS = [[f"{kit}{part}" for part in "xyz"] for kit in "abcd"]


def shop(later=KITS):
    """Each order is one whole kit. Kit a sells best."""
    kits = [KITS[at % 7 % 4] for at in range(160)] + [later[at % 4] for at in range(40)]
    rows = [(at, item, 1.7e9 + 3600 * at) for at, kit in enumerate(kits) for item in kit]
    return pd.DataFrame(rows, columns=["invoice", "sku", "timestamp"]).astype({"timestamp": int})


def test_whole_kits_are_found_and_best_sellers_find_one_kit():
    scored = recsys.evaluate_items(shop(), goal=recsys.Goal(k=3))
    assert (scored.score, scored.labels) == (1, 80)
    # A fourth best seller stands in for the item.
    assert 0.25 <= scored.baselines["best_sellers"].score <= 0.375
    assert scored.baselines["counts"].score == 1
    assert "level with the strongest baseline (plain co-occurrence counts)" in scored.verdict


def test_held_out_orders_teach_nothing():
    crossed = [[f"{kit}{part}" for kit in "abcd"] for part in "xyzx"]
    assert recsys.evaluate_items(shop(crossed), goal=recsys.Goal(k=2)).score == 0


def test_too_few_orders_are_refused():
    with pytest.raises(recsys.RecsysError, match="needs 10 held-out orders"):
        recsys.evaluate_items(shop()[:60])


def test_a_rules_cost_is_the_score_with_it_less_the_score_without(cli, tmp_path):
    shop().to_csv(log := tmp_path / "log.csv", index=False)
    flags = "--exclude", "a*", "--exclude", "nothing*", "-k", 2, "--json"
    first, second = json.loads(cli("rules", log, *flags).out)["rules"]
    assert (first["removes"], first["gain"]) == (3, pytest.approx(-0.25))
    assert first["changes"] == pytest.approx(6 / 24)
    assert (second["removes"], second["changes"], second["gain"]) == (0, 0, 0)
    scored = json.loads(cli("evaluate", log, "--for", "items", *flags).out)
    assert scored["score"] == pytest.approx(0.75)
    assert json.loads(cli("rules", log, "--for", "sessions", *flags).out)["rules"][0]["gain"] < 0
    assert "exclude a*" in cli("rules", log, *flags[:-1]).out
    assert "would do nothing" in cli("evaluate", log, "--for=items", "--window=1h", code=2).err


def test_a_feed_tells_of_fees_left_in_and_of_a_rule_that_matches_nothing(cli, tmp_path):
    shop().replace("ax", "Postage").to_csv(log := tmp_path / "log.csv", index=False)
    command = "recommend", log, "--for=items", "-o", tmp_path / "feed.json"
    said = cli(*command, "--exclude", "postge*").err
    assert "'exclude postge*' matches no item" in said
    assert "fees or postage: Postage." in said
    assert "postage" not in cli(*command, "--exclude", "post*").err


def test_online_retail_gives_a_full_feed_without_fees_or_dead_products(shared, cli, tmp_path):
    file, output = shared / "data" / "online_retail.csv.gz", tmp_path / "feed.json"
    cli(
        "recommend",
        file,
        *["--for", "items", "-k", "8", "--exclude-fees", "--active-within", "90d", "-o"],
        output,
    )
    feed, rows = json.loads(output.read_text()), pd.read_csv(file, parse_dates=["InvoiceDate"])
    last = rows.query("Quantity > 0").groupby("StockCode").InvoiceDate.max()
    assert feed.keys() == set(last.index)
    assert all(len({item, *listed}) == 9 for item, listed in feed.items())
    listed = {item for items in feed.values() for item in items}
    assert (last.max() - last[list(listed)]).max() <= pd.Timedelta(days=90)
    assert all(item[:5].isdigit() or item.startswith("DCGS") for item in listed)
    assert not listed & {"23444", "23574", "22016"}  # Carriage, packing and a voucher.
