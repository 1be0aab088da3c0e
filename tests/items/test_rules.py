"""Whatever the rules, every list obeys them, is full, and holds no repeat or its own item."""

from collections import Counter
from fnmatch import fnmatch
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys.data.catalogue import Catalogue
from recsys.ingest.stock import read_stock
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.fees import fee_signs

N_ITEMS, N_NEW = 300, 10
IDS = [f"p{at}" for at in range(N_ITEMS)]
RANDOM = np.random.default_rng(0)
PRODUCTS = pd.DataFrame(
    {
        "name": [f"w{at % 7} v{at % 11}" for at in range(N_ITEMS)],
        "category": RANDOM.choice([*"abcde"], N_ITEMS, p=[0.9, 0.04, 0.03, 0.02, 0.01]),
        "brand": RANDOM.choice([*"uvwxyz", None], N_ITEMS),
        "price": RANDOM.integers(1, 50, N_ITEMS),
    },
    pd.Index(IDS, name="item"),
)
SESSION = RANDOM.integers(400, size=2500)
EVENTS = pd.DataFrame(
    {
        "session": SESSION,
        "user": SESSION % 25,
        "item": np.take(IDS, ((N_ITEMS - N_NEW) * RANDOM.random(2500) ** 2).astype(int)),
        "time": pd.to_datetime(
            1.7e9 + SESSION * 21_600 + RANDOM.integers(900, size=2500), unit="s"
        ),
        "type": RANDOM.choice(["click", "order"], 2500),
    }
)
IDLE = (EVENTS.time.max() - EVENTS.groupby("item").time.max()).reindex(IDS)


def rule(kind, **fields):
    return st.fixed_dictionaries({"kind": st.just(kind), **fields})


def some(options, least=1, most=4):
    return st.lists(st.sampled_from(options), min_size=least, max_size=most, unique=True)


RULES = st.lists(
    rule("exclude", items=some(IDS[:20]), patterns=some(["p1*", "P?", "*7"], 0))
    | rule("exclude", column=st.just("brand"), values=some("uvw"))
    | rule("only", items=some(IDS, 1, 60))
    | rule("active", within=st.sampled_from([86_400, 20 * 86_400]), keep_new=st.booleans())
    | rule("price", least=st.integers(0, 20), most=st.integers(25, 50))
    | rule("max-per", column=st.sampled_from(["category", "brand"]), most=st.integers(1, 4))
    | rule("pin", items=some(IDS[::9]), beside=some(IDS[:5], 0, 2))
    | rule("boost", patterns=some(["p2*", "*5"]), factor=st.sampled_from([0.1, 30])),
    max_size=4,
)


@cache
def fitted(recipe="blend"):
    return recsys.fit(recsys.read_log(EVENTS, products=PRODUCTS.reset_index()), recipe)


def allows(rule, item):
    row = PRODUCTS.loc[item]
    match rule:
        case {"kind": "exclude", "column": column}:
            return row[column] not in rule["values"]
        case {"kind": "exclude", "items": items, "patterns": patterns}:
            return item not in items and not any(fnmatch(item, p.lower()) for p in patterns)
        case {"kind": "only"}:
            return item in rule["items"]
        case {"kind": "active"}:
            idle = IDLE[item]
            return rule["keep_new"] if pd.isna(idle) else idle.total_seconds() <= rule["within"]
        case {"kind": "price"}:
            return rule["least"] <= row.price <= rule["most"]
    return True


def checker(rules, k):
    allowed = {item for item in IDS if all(allows(each, item) for each in rules)}
    caps = [
        (PRODUCTS[r["column"]].dropna().to_dict(), r["most"])
        for r in rules
        if "column" in r and "most" in r
    ]

    def fits(listed):
        counts = ((Counter(of[i] for i in listed if i in of), most) for of, most in caps)
        return all(max(count.values(), default=0) <= most for count, most in counts)

    def check(listed, own, possible, barred=None):
        """`possible` is what the list could hold without rules, and `own` what it is for."""
        barred = own if barred is None else barred
        assert len(set(listed)) == len(listed) <= k
        assert set(listed) <= allowed - barred
        assert fits(listed)
        if len(listed) < k:
            assert not [i for i in allowed & possible - barred - set(listed) if fits([*listed, i])]
        pins = []
        for each in (r for r in rules if r["kind"] == "pin"):
            for item in each["items"] if not each["beside"] or own & set(each["beside"]) else ():
                pins += [item] * (item in allowed - barred - set(pins) and fits([*pins, item]))
        assert listed[: len(pins)] == pins[:k]

    return check


@settings(max_examples=40)
@given(RULES, st.sampled_from([1, 8, 20]), st.sampled_from(["together", "similar"]))
def test_items_lists_obey_any_rules(rules, k, kind):
    check, asked = checker(rules, k), [*IDS[:6], *IDS[::37], IDS[-1]]
    lists = fitted().with_list_rules(rules).recommend_for_items(asked, k, kind=kind)
    for item, listed in lists.to_dict().items():
        check(listed, {item}, set(IDS))


@settings(max_examples=40)
@given(RULES, st.sampled_from([1, 8, 20]), st.sampled_from(["blend", "otto"]))
def test_sessions_lists_obey_any_rules(rules, k, recipe):
    check, sessions = checker(rules, k), EVENTS.query("session < 8")
    model = fitted(recipe).with_list_rules(rules, hide_seen=True)
    for session, listed in model.recommend(sessions, k).to_dict("orders").items():
        check(listed, set(sessions.item[sessions.session == int(session)]), set(EVENTS.item))
    check(model.recommend_one(["p1", "unknown"], k=k), {"p1"}, set(EVENTS.item))
    maker = model.list_maker(recsys.read_log(sessions))
    check([model.catalogue.id_list[code] for code in maker.fallback(k)], set(), set(EVENTS.item))


@settings(max_examples=40)
@given(RULES, st.sampled_from([1, 8, 20]), st.sampled_from(["next", "again", "new"]))
def test_users_lists_obey_any_rules(rules, k, kind):
    check, model = checker(rules, k), fitted().with_list_rules(rules)
    for user, listed in model.recommend_for_users([0, 1, 99], k, kind=kind).to_dict().items():
        bought = set(EVENTS.query(f"user == {user} and type == 'order'").item)
        barred = {"next": set(), "again": set(IDS) - bought, "new": bought}[kind]
        check(listed, bought, set(EVENTS.item), barred)


def test_a_cap_keeps_the_order_and_a_boost_multiplies_the_score():
    def ranked(*rules):
        table = fitted().with_list_rules(rules).recommend_for_items("p0", 50).to_frame()
        return table.set_index("neighbour").score

    plain, capped = ranked(), ranked({"kind": "max-per", "column": "brand", "most": 1})
    brands = PRODUCTS.brand[plain.index]
    expected = plain.index[brands.isna() | ~brands.duplicated()]
    assert list(capped.index[: len(expected)]) == list(expected)
    boosted = ranked({"kind": "boost", "items": [plain.index[5]], "factor": 100})
    assert list(boosted.index) == [plain.index[5], *plain.index.delete(5)]
    assert boosted.iloc[0] == pytest.approx(100 * plain.iloc[5])


def test_reasons_name_a_pin_and_still_add_up():
    rules = [{"kind": "pin", "items": ["p299"]}, {"kind": "boost", "patterns": ["p1*"]}]
    model = fitted().with_list_rules(rules)
    explained = recsys.explain(model, ["p3", "p4"])
    assert (explained[0].item, str(explained[0].origin)) == ("p299", "Pinned")
    assert model.recommend_one(["p3", "p4"], reasons=True)[0][2] == "Pinned"
    for each in explained[1:]:
        assert sum(reason.amount for reason in each.reasons) == pytest.approx(each.score, 1e-3)
        assert any(reason.kind == "rule" for reason in each.reasons) == each.item.startswith("p1")


def test_a_rerankers_lists_obey_the_rules_too(golden):
    model = recsys.load_model(golden / "format-1" / "ranked.npz")
    plain = model.recommend_one(["1002"], k=60)
    rules = [{"kind": "pin", "items": plain[-1]}, {"kind": "boost", "items": plain[0], "factor": 2}]
    explained = recsys.explain(model.with_list_rules(rules), ["1002"], k=5)
    assert [each.item for each in explained] == [plain[-1], *plain[:4]]
    for each in explained:
        assert sum(reason.amount for reason in each.reasons) == pytest.approx(each.score, 1e-3)


def test_a_logs_own_column_serves_if_it_follows_the_item():
    events = EVENTS.join(PRODUCTS.brand, on="item").assign(country=np.take([*"aaab"], SESSION % 4))
    items = ItemFacts.of(log := recsys.read_log(events))
    assert list(items.columns) == ["brand"]
    assert pd.Series(items.column("Brand").to_pandas()).fillna("").tolist() == (
        PRODUCTS.brand[log.item_ids.to_pylist()].fillna("").tolist()
    )


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"kind": "max-per", "column": "colour"}, "no column 'colour'. Choose from: name, categ"),
        ({"kind": "pin", "items": ["nothing"]}, "neither in the log nor"),
        ({"kind": "price", "least": 60}, "No item has a price from 60"),
        ({"kind": "exclude", "patterns": ["^("]}, "Cannot use the pattern"),
        ({"kind": "price", "least": 50, "most": 5}, "lower price first"),
        ({"kind": "exclude", "values": ["u"]}, "name their column"),
    ],
)
def test_a_rule_that_cannot_hold_is_refused(broken, cause):
    with pytest.raises(recsys.RecsysError, match=cause):
        fitted().with_list_rules([broken]).recommend_for_items()


def test_fees_are_told_from_products_that_sound_like_them():
    fees = ["POSTAGE", "Shipping & Handling", "Bank Charges", "Adjust bad debt", "Payment fee"]
    fees += ["Gift Card $25", "Manual", "Versandkosten", "추가 배송비", "Express delivery"]
    goods = ["Carriage clock", "Manual coffee grinder", "Coffee", "Postage stamp album", "Toffee"]
    goods += ["Shipping container model", "Gift bag", "Felt tip pens", "Quick charge", "Day 3"]
    fees += ["Gift wrap", "Gift wrapping", "Gift Wrap Service", "선물 포장", "선물포장비", "포장비"]
    fees += ["Standard Shipping (3-5 days)", "제주 도서산간 추가배송비"]
    goods += ["WRAP RED APPLES", "Gift wrap roll", "Red spot gift wrap", "선물 포장지", "포장 김치"]
    ids = pa.array(map(str, range(len(fees + goods))))
    assert fee_signs(Catalogue(ids, pa.array(fees + goods)))["its name"].tolist() == (
        [True] * len(fees) + [False] * len(goods)
    )


@pytest.mark.parametrize(
    "text",
    [
        "007\nA 1\n",
        "sku\n007\nA 1\n",
        "name,item_id\nx,007\ny,A 1\n",
        "StockCode;In stock\n007;3\nB;0\nC;\nD;-2\nA 1;yes\n",
    ],
)
def test_a_stock_file_is_a_list_or_a_table(text, tmp_path):
    (tmp_path / "stock.csv").write_text(text)
    assert read_stock(tmp_path / "stock.csv").ids == ["007", "A 1"]


def test_every_flag_becomes_a_rule_of_the_recipe(cli, tmp_path):
    (stock := tmp_path / "stock.txt").write_text("p1\n")
    flags = "--exclude p1 --exclude p2* --exclude brand=u --exclude-fees --active-within 90d "
    flags += "--price-range ..9.5 --max-per brand=2 --pin p3 --boost category=a:1.5"
    recipe = recsys.Recipe.from_toml(cli("recipe", *flags.split(), "--only", stock).out)
    assert [each.title for each in recipe.list_rules] == [
        "exclude p1",
        "exclude p2*",
        "exclude brand=u",
        "no fees or postage",
        "only p1",
        "active within 90d",
        "price from 0 to 9.5",
        "at most 2 per brand",
        "pin p3",
        "boost category=a × 1.5",
    ]
