"""Roles, event names, sessions, filters and joined tables."""

import pytest

from recsys.core.errors import RecsysError
from recsys.ingest.questions import WhichColumn, WhichEvents
from recsys.ingest.settings import Reading

SHOPIFY = """Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku
#1001,a@example.com,paid,2024-03-01 10:00:00 +0900,1,Tent,T
#1001,,,,2,Stove,S
,,,,1,Lamp,L
#1002,,partially_refunded,2024-03-02 10:00:00 +0900,1,Tent (old),T
#1002,,,,-1,Stove,S
#1003,b@example.com,paid,2024-03-03 10:00:00 +0900,1,Tent,T
,,paid,2024-03-04 10:00:00 +0900,1,Lamp,L
"""
TUTORIAL = """session_id,event_timestamp,event_name,user_no,item_no,platform
s1,1622505600000,click_item,u1,i1,iOS
s1,1622505601000,like_item,u1,i2,iOS
s2,1622505602000,add_to_cart,u2,i2,
s3,1622592000000,purchase_success,NA,i3,Web
"""
PRODUCTS = "item_no,item_name,platform\ni1,Tent,x\ni2,Old stove,y\ni2,Stove,y\ni2,Stove,z\n"
USERS = "user_no,gender\nu2,un_gender\nu1,F\nu1,F\nu9,M\n"


def baskets(log):
    items = log.item_ids.take(log.item).to_pylist()
    spans = zip(log.session_ids.to_pylist(), log.offsets, log.offsets[1:], strict=False)
    return {session: " ".join(items[start:stop]) for session, start, stop in spans}


@pytest.mark.parametrize("batches", ["one", "many"])
def test_an_orders_lines_stay_together(batches, load, request):
    if batches == "many":
        request.getfixturevalue("small_batches")
    imported = load(SHOPIFY)
    log, summary = imported.log, imported.receipt.summary
    assert baskets(log) == {"#1001": "T S L", "#1002": "T", "#1003": "T"}
    assert len(set(log.time[:3])) == 1
    assert log.column("user").to_pylist() == ["a@example.com"] * 3 + [None, "b@example.com"]
    assert log.item_names.to_pylist() == ["Lamp", "Stove", "Tent"]
    assert summary["types"] == {"order": 5}
    assert summary["ignored_by_reason"] == {"a return (negative quantity)": 1}
    assert summary["rejected_by_reason"] == {"no session id": 1}
    paid = load(SHOPIFY, filters=[{"column": "financial status", "values": ["paid"]}])
    assert baskets(paid.log) == {"#1001": "T S L", "#1003": "T"}


def test_returns_can_be_kept(load):
    assert baskets(load(SHOPIFY, keep_returns=True).log)["#1002"] == "T S"


def test_lines_below_a_broken_first_line_do_not_join_the_order_above(load):
    text = "order_id,date,sku\n1,2024-01-01,a\n,,b\n,,c\n,,d\n2,2024-01-01,e,!\n,,f\n"
    assert baskets(load(text).log) == {"1": "a b c d"}


def test_ga4_sessions_are_told_apart_by_user(load):
    text = """event_date,event_timestamp,event_name,user_id,user_pseudo_id,ga_session_id,item_id
20240101,1704067200000002,view_item,,1.5,77,a
20240101,1704067200000001,add_to_cart,,1.5,77,b
20240101,1704067200000000,purchase,,2.5,77,c
20240101,1704067200000000,page_view,,2.5,77,(not set)
"""
    imported = load(text)
    assert baskets(imported.log) == {"1.5_77": "b a", "2.5_77": "c"}
    assert imported.receipt.summary["ignored"] == 1
    assert baskets(load(text, sessions_per_user=False).log) == {"77": "c b a"}


def test_unknown_event_names_are_asked_about(load, events_of):
    text = "session,aid,type\n1,a,view\n1,b,Add To Compare\n1,c,3\n1,d,3\n"
    with pytest.raises(WhichEvents, match=r"'3' \(2\), 'Add To Compare' \(1\)"):
        load(text)
    imported = load(text, events={"add_to_compare": "ignored", "3": "like", "VIEW": "cart"})
    assert [event[3] for event in events_of(imported.log)] == ["cart", "like", "like"]
    assert imported.log.item_ids.to_pylist() == ["a", "c", "d"]
    assert imported.receipt.summary["ignored"] == 1


def test_chosen_columns_beat_the_header(load):
    text = "Report\nwho,sku,aid,type\n1,a,b,shoes\n"
    log = load(text, columns={"session": "WHO", "item": "sku", "type": ""}).log
    assert baskets(log) == {"1": "a"}
    assert log.column_names == ["aid", "type"]
    with pytest.raises(WhichColumn, match=r"no column 'sky' for the item.*who, sku"):
        load(text, columns={"item": "sky"})


def test_sessions_come_from_users_and_pauses(load):
    text = "user,item,time,x\nu,c,3601,C\nu,a,0,A\nv,d,5,D\nu,b,1800,B\nNA,e,1,E\nNULL,f,2,F\n"
    imported = load(text)
    assert baskets(imported.log) == {"u_1": "a b", "u_2": "c", "v_1": "d"}
    assert imported.log.column("x").to_pylist() == list("ABCD")
    assert imported.receipt.summary["ignored_by_reason"] == {"no user, and so no session": 2}
    assert baskets(load(text, idle_gap="1h").log) == {"u_1": "a b c", "v_1": "d"}
    assert baskets(load(text, idle_gap="unlimited").log) == {"u": "a b c", "v": "d"}


def test_without_times_rows_keep_their_order_but_a_basket_has_none(load):
    clicks, orders = (load(f"{key},item\n2,b\n1,c\n2,a\n").log for key in ("session", "invoice"))
    assert baskets(clicks) == baskets(orders) == {"1": "c", "2": "b a"}
    assert not clicks.has_time
    assert clicks.time[1] < clicks.time[2]
    assert orders.time[1] == orders.time[2]


def test_files_must_agree_on_having_times(load):
    with pytest.raises(RecsysError, match=r"has a time column and .* has none"):
        load("session,aid,ts\n1,1,1\n", "session,aid\n1,1\n")


def test_extra_columns_line_up_across_files(load):
    log = load("session,aid,Shop\n3,a,x\n", "session,aid\n2,a\n", "session,aid,shop\n1,a,y\n").log
    assert log.column("Shop").to_pylist() == ["y", None, "x"]


def test_tables_join_without_multiplying_events(load):
    imported = load(TUTORIAL, products=PRODUCTS, users=USERS)
    log = imported.log
    assert log.item_names.to_pylist() == ["Tent", "Stove", None]
    assert {name: log.column(name).to_pylist() for name in log.column_names} == {
        "user": ["u1", "u1", "u2", None],
        "platform": ["iOS", "iOS", None, "Web"],
        "gender": ["F", "F", "un_gender", None],
        "platform (product table)": ["x", "y", "y", None],
    }
    assert "The product table lacks 1 of the log's 3 items." in imported.receipt.summary["notes"]


def test_names_are_spelled_as_a_keyboard_types_them(load):
    assert (
        load("session,aid,item_name\n1,a,\u1100\u1161 cafe\u0301\n").log.item_names[0].as_py()
        == "가 café"
    )


def test_a_table_that_cannot_join_says_why(load):
    with pytest.raises(RecsysError, match="no column of item ids"):
        load(TUTORIAL, products="code,name\ni1,Tent\n")
    notes = load(TUTORIAL, products="id,name\nI1,Tent\n").receipt.summary["notes"]
    assert "spells ids like 'I1', and the log like 'i1'" in notes[-1]


@pytest.mark.parametrize(
    ("settings", "sessions", "items"),
    [
        ({"filters": [{"column": "platform", "values": ["Web", ""]}]}, "s2 s3", "i2 i3"),
        ({"filters": [{"column": "gender", "values": ["F"], "drop": True}]}, "s2 s3", "i2 i3"),
        ({"filters": [{"column": "item_name", "values": ["Tent"]}]}, "s1", "i1"),
        ({"since": "2021-06-02"}, "s3", "i3"),
        ({"until": "2021-06-01"}, "s1 s2", "i1 i2"),
        ({"until": "2021-05-31", "time_zone": "America/New_York"}, "s1 s2", "i1 i2"),
        ({"longest_session": 1}, "s2 s3", "i2 i3"),
    ],
)
def test_filters_are_counted_and_leave_no_unused_ids_but_products(settings, sessions, items, load):
    imported = load(TUTORIAL, products=PRODUCTS, users=USERS, **settings)
    assert imported.log.session_ids.to_pylist() == sessions.split()
    is_unused, ids = imported.log.item_counts == 0, imported.log.item_ids
    assert ids.filter(~is_unused).to_pylist() == items.split()
    assert all(item in PRODUCTS for item in ids.filter(is_unused).to_pylist())
    assert imported.receipt.summary["ignored"] == 4 - len(imported.log)


def test_filtering_everything_out_says_why(load):
    with pytest.raises(RecsysError, match=r"No event is left.*4: the filter on platform"):
        load(TUTORIAL, filters=[{"column": "platform", "values": ["iOS", "Web", ""], "drop": True}])


@pytest.mark.parametrize("drop", [False, True])
def test_a_filter_that_matches_no_row_is_refused_with_the_files_spelling(drop, load):
    with pytest.raises(RecsysError, match=r"No row has 'ios' in the column 'platform'.*iOS"):
        load(TUTORIAL, filters=[{"column": "platform", "values": ["ios"], "drop": drop}])


@pytest.mark.parametrize("zero", ["0", "0.0", "0,00"])
def test_a_filter_matches_a_number_however_it_is_spelled(zero, load):
    text = "session;aid;price\n1;a;0\n1;b;0.00\n1;c;0.5\n1;d;10\n"
    log = load(text, filters=[{"column": "price", "values": [zero], "drop": True}]).log
    assert log.item_ids.to_pylist() == ["c", "d"]


def test_a_mapping_survives_toml():
    reading = Reading(
        encoding="cp949",
        columns={"item": '상품 "코드"', "type": ""},
        events={"a=b": "like"},
        idle_gap="unlimited",
        filters=[{"column": "x", "values": ["", "y"], "drop": True}],
        since="2024-01-31",
    )
    assert {Reading.from_toml(reading.to_toml())} == {reading}


@pytest.mark.parametrize(
    "settings",
    [
        {"encoding": "rot13"},
        {"time_zone": "../etc"},
        {"time_zone": "Asia"},
        {"events": {"a": "buy"}},
        {"columns": {"thing": "a"}},
        {"since": "2024-02-01", "until": "2024-01-01"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(RecsysError):
        Reading(**settings)


def test_choosing_no_column_does_not_choose_one_whose_name_is_only_a_separator(load):
    imported = load("session,item,_\n1,a,x\n1,b,y\n", columns={"user": ""})
    assert imported.log.users is None
    assert imported.log.column_names == ["_"]
