"""Lists for items, against counts made by hand and scikit-learn's cosines."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import recsys
from recsys.recommend.items import content, learning
from recsys.recommend.list_rules.facts import ItemFacts
from tests.logs import shop_frame

PRODUCTS = pd.DataFrame(
    [
        ("t1", "Green dome tent", "Camping", 90),
        ("t2", "Blue dome tents", "Camping", 95),
        ("peg", "Steel pegs", "Camping", 4),
        ("mat", "Foam mat", "Camping", 12),
        ("mug", "Enamel mug", "Kitchen", 6),
        ("pot", "Iron pot", "Kitchen", 30),
        ("new", "Green dome tent XL", "Camping", 120),
        ("odd", None, None, 1),
    ],
    columns=["item", "name", "category", "price"],
)
ORDERS = [*["t1 peg"] * 4, *["t1 mat"] * 2, "t1 pot", *["mug"] * 9, "t2", "mug pot", "mug pot"]


def log_of(products=PRODUCTS, **by_type):
    sessions = [(kind, items) for kind, each in by_type.items() for items in each]
    rows = [
        (at, item, "2024-01-01", kind)
        for at, (kind, items) in enumerate(sessions)
        for item in items.split()
    ]
    frame = pd.DataFrame(rows, columns=["session", "item", "time", "type"])
    return recsys.read_log(frame, products=products)


def places(model, item, kind="together", k=7):
    table = model.recommend_for_items(item, k, kind=kind).to_frame()
    return list(zip(table.neighbour, table.reason, strict=True))


def test_orders_come_first_and_each_fallback_says_what_it_is():
    model = recsys.fit(log_of(order=ORDERS, click=["t1 mug"] * 9))
    assert places(model, "pot")[0] == ("mug", "Bought together in 2 orders")
    listed = places(model, "t1")
    assert listed[:2] == [
        ("peg", "Bought together in 4 orders"),
        ("mat", "Bought together in 2 orders"),
    ]
    assert not any(why.startswith("Bought together") for _, why in listed[2:])
    assert listed[-1] == ("odd", "Also in the shop")
    assert places(model, "odd")[:2] == [("mug", "Best seller"), ("t1", "Best seller")]


def test_the_category_comes_before_the_shop(monkeypatch):
    monkeypatch.setattr(content, "LEAST_COSINE", 0.9)
    assert places(recsys.fit(log_of(order=ORDERS)), "t2", k=5) == [
        ("t1", "Best seller in Camping"),
        ("peg", "Best seller in Camping"),
        ("mat", "Best seller in Camping"),
        ("new", "Also in Camping"),
        ("mug", "Best seller"),
    ]


def test_the_least_number_of_shared_orders_is_a_setting():
    log = log_of(order=ORDERS)
    for least, expected in ((1, {"peg", "mat", "pot"}), (3, {"peg"})):
        listed = places(recsys.fit(log, item_lists={"least_shared": least}), "t1")
        assert {item for item, why in listed if why.startswith("Bought together")} == expected


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("cart", "In the same cart in 4 sessions"), ("click", "Viewed together in 4 sessions")],
)
def test_a_log_without_orders_says_what_it_counts(kind, reason):
    assert places(recsys.fit(log_of(**{kind: ORDERS})), "t1")[0] == ("peg", reason)


def test_a_new_product_gets_lists_and_is_in_others():
    model = recsys.fit(log_of(order=ORDERS))
    assert [item for item, _ in places(model, "new", "similar")[:2]] == ["t1", "t2"]
    assert places(model, "t1", "similar")[0][0] == "new"
    assert dict(places(model, "new")[:2])["peg"].startswith("Bought with")
    assert model.similar_items().to_dict() == model.recommend_for_items(kind="similar").to_dict()


def test_one_product_under_two_codes_is_listed_once_and_not_beside_itself():
    names = PRODUCTS.name.replace({"Foam mat": "steel  PEGS"})
    model = recsys.fit(log_of(PRODUCTS.assign(name=names), order=ORDERS))
    for item, twin in (("t1", "mat"), ("peg", "mat"), ("mat", "peg")):
        assert places(model, item)[-1][0] == twin


def test_similar_follows_views_and_not_orders():
    log = log_of(PRODUCTS[["item", "price"]], order=ORDERS, click=["t1 t2"] * 3)
    listed = places(recsys.fit(log), "t1", "similar")
    assert listed[:2] == [("t2", "Viewed together in 3 sessions"), ("mug", "Best seller")]


def test_korean_names_match_though_they_are_spaced_otherwise():
    names = [
        "무선청소기",
        "스텐 냄비",
        "유리컵",
        "원목 도마",
        "면 수건",
        "양말",
        "핸디 무선 청소기",
        "우산",
    ]
    model = recsys.fit(log_of(PRODUCTS[["item"]].assign(name=names), order=ORDERS))
    item, why = places(model, "new", "similar")[0]
    assert (item, why[:7]) == ("t1", "Similar")


def test_every_count_is_that_of_the_orders_and_scores_never_rise():
    frame = shop_frame()
    table = recsys.fit(frame).recommend_for_items(k=29).to_frame()
    orders = frame.query("type == 'order'").astype({"item": str}).groupby("session").item.unique()
    counts = Counter(pair for order in orders for pair in permutations(order, 2))
    bought = table[table.reason.str.startswith("Bought together")]
    found = {(row.item, row.neighbour): row.evidence for row in bought.itertuples()}
    assert found == {pair: count for pair, count in counts.items() if count >= 2}
    assert len(table) == 30 * 29
    assert (table.groupby("item").score.diff().dropna() <= 0).all()


def test_two_bulk_orders_are_no_evidence():
    bulk = " ".join(map(str, range(4 * learning.BULK)))
    model = recsys.fit(log_of(None, order=[bulk, bulk, "1 2", "1 2"]))
    assert places(model, "1", k=2) == [("2", "Bought together in 4 orders"), ("0", "Best seller")]


@pytest.mark.parametrize("budget", [10**9, 150])
def test_the_nearest_texts_are_those_of_a_dense_cosine(budget, monkeypatch):
    monkeypatch.setattr(content, "_WORK", 0)
    monkeypatch.setattr(content, "_LEAST_BUDGET", budget)
    items = ItemFacts(replace(recsys.demo_shop(300).catalogue, prices=None))
    vectors = content.tf_idf(items)
    dense = (vectors @ vectors.T).toarray()
    np.fill_diagonal(dense, 0)
    found = content.alike_in_text(items, np.arange(len(items), dtype=np.int32), 5, lambda _: None)
    assert found.weight == pytest.approx(dense[found.item, found.neighbour], abs=1e-4)
    best = -np.sort(-dense)[:, :5]
    assert found.weight.sum() >= best.sum() * (0.9999 if budget > 1000 else 0.95)
    assert (dense <= cosine_similarity(vectors) + 1e-5).all()


def test_a_saved_model_gives_the_same_lists_and_one_at_a_time(tmp_path):
    rules = [{"kind": "active"}, {"kind": "max-per", "most": 3}, {"kind": "pin", "items": ["pot"]}]
    model = recsys.fit(log_of(order=ORDERS, click=["t1 t2"] * 3), list_rules=rules)
    model.save(tmp_path / "model.npz")
    loaded = recsys.load_model(tmp_path / "model.npz")
    for kind in ("together", "similar"):
        table = model.recommend_for_items(k=4, kind=kind).to_frame()
        assert loaded.recommend_for_items(k=4, kind=kind).to_frame().equals(table)
        for item, rows in table.groupby("item"):
            expected = list(zip(rows.neighbour, rows.score, rows.reason, strict=True))
            assert loaded.item_lister(kind).one(item, 4) == (True, expected)
    is_known, listed = loaded.item_lister().one("absent", 2)
    assert not is_known
    assert [(item, why) for item, _, why in listed] == [("pot", "Pinned"), ("mug", "Best seller")]


def test_a_model_of_the_first_release_has_lists_for_items(golden):
    model = recsys.load_model(golden / "format-1" / "blend.npz")
    lists = model.recommend_for_items(k=5)
    assert (lists.item >= 0).all()
    assert "Often in the same sessions" in set(lists.to_frame().reason)
    with pytest.raises(recsys.RecsysError, match="Fit it again"):
        model.with_list_rules([{"kind": "active"}]).recommend_for_items()


def test_nothing_is_learned_for_items_until_it_is_asked_for():
    model = recsys.fit(log := log_of(order=ORDERS))
    model.recommend(log, exclude=["mug"])
    assert not model.evidence.learned


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"of": "x"}, "no item 'x'"), ({"of": []}, "at least one"), ({"k": 0}, "whole number")],
)
def test_what_cannot_be_listed_is_refused(given, cause):
    with pytest.raises(recsys.RecsysError, match=cause):
        recsys.fit(log_of(order=ORDERS)).recommend_for_items(**given)


def test_a_product_that_a_filter_drops_is_no_new_product():
    frame = log_of(order=ORDERS).to_frame()[["session", "item", "time", "type"]]
    filters = [
        {"column": "category", "values": ["Kitchen"], "drop": True},
        {"column": "item", "values": ["peg"], "drop": True},
    ]
    log = recsys.read_log(frame, recsys.Reading(filters=filters), products=PRODUCTS)
    assert log.item_ids.to_pylist() == ["mat", "new", "odd", "t1", "t2"]
    assert log.catalogue.search("XL", log.item_counts, 5).tolist() == [1]
    assert log.item_prices.tolist() == [12, 120, 1, 90, 95]


def test_a_new_products_list_shares_35_percent_with_its_true_neighbours(shared):
    folder = shared / "cases" / "shop"
    log = recsys.read_log(folder / "train.csv.gz", products=folder / "products.csv.gz")
    holds, ids = (log.to_sparse() > 0).astype(float).T, np.array(log.catalogue.id_list)
    is_new = np.char.endswith(ids, "0")
    asked = np.flatnonzero(is_new & (holds.sum(axis=1) >= 30))
    true = np.argsort(-cosine_similarity(holds[asked], holds) * ~is_new)[:, :10]
    model = recsys.fit(log.keep_events(~is_new[log.item]), "popular")
    [listed] = model.recommend_for_items(ids[asked], 10, exclude=ids[is_new]).item
    assert np.mean([np.isin(a, b) for a, b in zip(listed, true, strict=True)]) >= 0.35
