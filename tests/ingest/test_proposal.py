"""Roles come from names and values together. These layouts are in no list of names."""

from unicodedata import normalize

import pytest

from recsys.ingest.questions import WhichColumn, WhichEvents, WhichTimeUnit


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


def roles(imported):
    return imported.receipt.summary["files"][0]["columns"]


@pytest.mark.parametrize("name", ["Zeitpunkt", "moment", "collector_tstamp", "x"])
@pytest.mark.parametrize("cell", ["2024-05-01 10:0{}:00", "171455760{}", "171455760{}000"])
def test_a_column_of_times_is_the_time_whatever_its_name(name, cell, load):
    rows = (f"1,{item},{cell.format(at)}" for item, at in zip("abc", (2, 0, 1), strict=True))
    log = load(table(f"session,item,{name}", *rows)).log
    assert log.item_ids.take(log.item).to_pylist() == ["b", "c", "a"]


def test_the_time_is_the_purchases_not_the_shipments_or_the_birthday(load):
    text = table(
        "order_id,sku,birth_date,shipped_at,placed_on",
        "1,a,1999-01-02,2024-05-03,2024-05-01",
        "2,a,1998-01-02,2024-05-04,2024-05-02",
    )
    assert roles(load(text))["time"] == "placed_on"


def test_two_nameless_times_are_asked_about_and_the_answer_works(load):
    text = table("session,item,x,y", "1,a,2024-05-01,2024-06-01", "1,b,2024-05-02,2024-06-02")
    with pytest.raises(WhichColumn, match=r"could be the time: x, y.*--column time=x"):
        load(text)
    assert load(text, columns={"time": "x"}).log.has_time
    assert not load(text, columns={"time": ""}).log.has_time


def test_a_spreadsheets_days_are_asked_about(load):
    text = table("order_id,sku,paid_at", "1,a,45413.41", "2,a,45414.5")
    with pytest.raises(WhichTimeUnit):
        load(text)
    assert load(text, time_unit="days").receipt.summary["last"] == "2024-05-02T12:00:00Z"


def test_a_price_or_a_barcode_is_no_time(load):
    text = table("session,item,price,ean", "1,a,1999,4006381333931", "1,b,2024,4006381333932")
    assert not load(text).log.has_time


@pytest.mark.parametrize("name", ["what_happened", "Aktion", "se_action"])
def test_a_column_of_event_names_is_the_type_whatever_its_name(name, load):
    text = table(f"session,item,{name}", "1,a,view", "1,a,purchase", "2,b,add to cart")
    assert load(text).receipt.summary["types"] == {"click": 1, "cart": 1, "order": 1}


def test_a_purchase_flag_is_asked_about_rather_than_left_unused(load):
    with pytest.raises(WhichEvents, match="is_purchased"):
        load(table("session,item,is_purchased", "1,a,0", "1,b,1"))


@pytest.mark.parametrize(
    ("header", "is_otto"), [("session,aid,type", True), ("session_id,item_id,type", False)]
)
def test_codes_are_ottos_only_in_its_layout(header, is_otto, load):
    text = table(header, "1,a,0", "1,a,1", "1,a,2")
    if is_otto:
        assert load(text).receipt.summary["types"] == {"click": 1, "cart": 1, "order": 1}
    else:
        with pytest.raises(WhichEvents):
            load(text)


def test_ga4s_standard_events_need_no_questions(load):
    names = "view_item_list select_item view_item add_to_wishlist add_to_cart view_cart purchase"
    names += " remove_from_cart begin_checkout add_shipping_info add_payment_info refund"
    names = [*names.split(), "view_promotion", "select_promotion"]
    imported = load(table("session_id,item_id,event_name", *(f"1,a,{name}" for name in names)))
    assert imported.receipt.summary["types"] == {"click": 2, "like": 1, "cart": 1, "order": 1}


def test_a_key_that_is_unique_per_line_is_not_the_item(load):
    rows = (f"{900 + 7 * at + at % 2},{at // 2},{'xyz'[at % 3]}" for at in range(8))
    assert roles(load(table("item_id,order_no,article_code", *rows)))["item"] == "article_code"


@pytest.mark.parametrize("nobody", ["-1", "0", "guest", "(not set)", "NULL", "00000000", "kim***"])
def test_a_placeholder_user_joins_no_strangers(nobody, load):
    rows = [
        f"{nobody},a,1700000000",
        f"{nobody},b,1700000001",
        "u7,c,1700000000",
        "u7,d,1700000002",
    ]
    imported = load(table("user_id,item_id,ts", *rows))
    assert imported.log.item_ids.to_pylist() == ["c", "d"]
    assert imported.receipt.summary["ignored"] == 2


def test_a_session_id_that_strangers_share_joins_none(load):
    rows = [f"s{at},u{at},a,170000000{at}" for at in range(6)]
    rows += [f"server,u{at},b,170000001{at}" for at in range(3)]
    log = load(table("session_id,user_id,item_id,ts", *rows)).log
    assert log.lengths.tolist() == [2, 2, 2, 1, 1, 1]


def test_zero_is_a_session_where_sessions_count_from_it(load):
    assert load(table("session,aid", "0,a", "0,b", "1,a", "2,c")).log.n_sessions == 3


@pytest.mark.parametrize(
    ("name", "sound", "void"),
    [
        ("status", "complete", "canceled"),
        ("Financial Status", "partially_refunded", "refunded"),
        ("state", "processing", "payment_failed"),
        ("Bestellstatus", "Versandt", "Storniert"),
        ("주문상태", "배송완료", normalize("NFD", "취소")),
        ("Cancelled at", "", "2024-05-02 10:00"),
        ("is_refunded", "false", "true"),
    ],
)
def test_void_orders_are_no_purchases_unless_kept(name, sound, void, load):
    text = table(f"order_id,sku,date,{name}", f"1,a,2024-05-01,{sound}", f"2,b,2024-05-01,{void}")
    assert load(text).log.item_ids.to_pylist() == ["a"]
    assert len(load(text, keep_returns=True).log) == 2


def test_a_line_without_an_id_takes_the_id_that_its_name_has_elsewhere(load):
    text = table("order_id,sku,product_name", "1,T,Tea", "1,M,Mug", "2,,Tea", "2,M,Mug", "3,,Jug")
    assert load(text).log.item_ids.to_pylist() == ["Jug", "M", "T"]


def test_a_cart_position_makes_a_basket_a_sequence(load):
    text = table("order_id,product_id,add_to_cart_order", "1,a,3", "1,b,1", "1,c,2", "2,a,1")
    log = load(text).log
    assert log.item_ids.take(log.item).to_pylist() == ["b", "c", "a", "a"]


@pytest.mark.parametrize(
    "header",
    [
        "id_order,id_product,id_customer,current_state,date_add",
        "N° de commande,Référence produit,Client,État,Date de commande",
    ],
)
def test_names_may_have_accents_or_the_id_first(header, load):
    states = ["Livré", "Annulé", "Erreur de paiement", "Expédiée"]
    imported = load(table(header, *(f"{n},a,c{n},{s},2024-05-01" for n, s in enumerate(states, 1))))
    assert imported.log.session_ids.to_pylist() == ["1", "4"]
    assert roles(imported)["user"] == header.split(",")[2]
    assert "Expédiée, Livré." in " ".join(imported.receipt.summary["notes"])


def test_a_type_that_varies_beats_one_that_is_merely_named_so(load):
    text = table("session,item,type,table_name", "1,a,click,view_product", "1,a,click,purchase")
    assert load(text).receipt.summary["types"] == {"click": 1, "order": 1}


def test_rows_without_a_type_can_be_called_orders(load):
    imported = load(table("customer_id,article_id", "u,a", "u,b"), events={"click": "order"})
    assert imported.receipt.summary["types"] == {"order": 2}


def test_guests_orders_stay_where_every_row_has_an_order_number(load):
    rows = ["1,,purchase,T,Tea", "1,,purchase,,Mug", "2,c7,purchase,M,Mug", "2,c7,purchase,T,Tea"]
    log = load(table("Transaction ID,Customer ID,Event Type,SKU,Item", *rows)).log
    assert (log.lengths.tolist(), log.item_names.to_pylist()) == ([2, 2], ["Mug", "Tea"])


@pytest.mark.parametrize(("header", "scope"), [("Store", "Store"), ("Cashier", "Date")])
def test_receipt_numbers_that_start_again_are_asked_about(header, scope, load):
    rows = [
        f"{store if header == 'Store' else 'Ann'},{number},2024-05-0{day} 10:{10 + number},{item}"
        for day, store in enumerate("xyz", 1)
        for number in range(1, 11)
        for item in (number % 3, 7)
    ]
    text = table(f"{header},Receipt No,Date,PLU", *rows)
    with pytest.raises(WhichColumn, match=f"10 of the 10 orders.*--column scope={scope}"):
        load(text)
    assert load(text, columns={"scope": scope}).log.lengths.tolist() == [2] * 30
    assert load(text, columns={"scope": ""}).log.n_sessions == 10


def test_a_visits_number_needs_its_visitor(load):
    rows = [f"{at // 4},{1 + at // 2 % 2},{'abc'[at % 3]}" for at in range(200)]
    assert load(table("post_visid_high,visit_num,product", *rows)).log.n_sessions == 100
    with pytest.raises(WhichColumn, match="--column user=who"):
        load(table("who,visit_num,product", *rows))
    assert (
        load(table("who,visit_num,product", *rows), columns={"user": "who"}).log.n_sessions == 100
    )
