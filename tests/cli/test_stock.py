"""Stock files, and the weekly commands that take them."""

import json
from pathlib import Path

import pytest

import recsys
from recsys.ingest.stock import read_stock

HEADER = "Order ID,Order Date,SKU,Product Name,Email\n"
NAMES = {"A": "Apple", "B": "Bread", "C": "Cream", "D": "Dates"}
FEED = ["--for", "items", "-o", "feed.json"]


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding)
    return name


def lines(order, ids, has_ids=True):
    start = f"{order},2026-09-{order:02} 10:00"
    return "".join(f"{start},{i * has_ids},{NAMES[i]},u{order % 3}@x.example\n" for i in ids)


def listed():
    return {item for row in json.loads(Path("feed.json").read_text()).values() for item in row}


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write("orders.csv", HEADER + "".join(lines(order, "ABCD") for order in range(1, 7)))
    cli("import", "orders.csv", "--name", "shop")


@pytest.mark.parametrize(
    ("header", "sold_out", "in_stock", "used"),
    [
        ("Reorder quantity,Stock", "5,0", "0,2", "'Stock'"),
        ("Out of stock", "1", "0", "'Out of stock'"),
        ("Sold out", "yes", "", "'Sold out'"),
        ("품절여부", "품절", "N", "'품절여부'"),
        ("Units left", "0.0", "1 200", "'Units left'"),
        ("Stock", "0.00E+00", "1.20E+03", "'Stock'"),
        ("Stock", "\uff10", "1\u202f200", "'Stock'"),
        ("SOH", "-1", "10+", "'SOH'"),
        ("판매상태", "품절", "판매중", "'판매상태'"),
        ("State", "Sold out", "Active", "'State'"),
        ("Incoming,Unavailable,Available,On hand", "5,0,0,2", "0,1,1,2", "'Available'"),
        ("In stock?,Stock,Stock type", "0,0,own", "1,,own", "'In stock?' and 'Stock'"),
    ],
)
def test_the_column_that_tells_the_stock_is_found_and_named(header, sold_out, in_stock, used):
    stock = read_stock(write("s.csv", f"SKU,{header}\nA,{sold_out}\nB,{in_stock}\n"))
    assert (stock.ids, stock.note) == (["B"], f"Stock file: 1 of 2 ids are in stock, by {used}.")


def test_a_table_without_stock_counts_whole_and_says_so():
    stock = read_stock(write("s.csv", "SKU,Reorder quantity\nA,0\nB,1\n"))
    assert (stock.ids, "no stock column" in stock.note) == (["A", "B"], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SKU,Qty,Stock\nA,1,1\nB,1,0\n", "'Qty' and 'Stock' disagree on whether 'B'"),
        ("SKU,Stock\nA,0\nB,0\n", "Nothing is in stock"),
        ("SKU,Stock\nA,1\nB,ask\n", "whether 'ask'"),
        ("SKU-1,0\nSKU-2,4\n", "Give it a header"),
    ],
)
def test_a_stock_file_that_cannot_be_followed_is_refused(text, cause):
    with pytest.raises(recsys.RecsysError, match=cause):
        read_stock(write("s.csv", text))


def test_a_fresh_stock_file_in_its_own_encoding_replaces_a_saved_one(cli):
    cli("fit", "orders.csv", "--only", write("old.csv", "A\nB\n"), "--exclude", "D", "-o", "m.npz")
    write("new.csv", "상품코드,재고\nA,0\nB,1\nC,2\nD,1\n", "cp949")
    stock = ["--only", "new.csv", "--encoding", "new.csv=cp949", *FEED]
    for command in (["recommend"], ["refresh", "shop"]):
        said = cli(*command, "--model", "m.npz", *stock).err
        assert listed() == {"B", "C"}
        assert "3 of 4 ids are in stock, by '재고'" in said
        assert "replace the saved rule 'only A, B'" in said
        assert "at most 2 of 4 items for a list of 20" in said
    for log in ("orders.csv", "dataset:shop"):
        cli("recommend", log, *stock)
        assert listed() == {"B", "C", "D"}


def test_unclear_options_are_refused(cli):
    assert "--for" in cli("refresh", "shop", "--model", "m.npz", "-o", "feed.json", code=2).err
    for span in ("90", "3m"):
        assert "90d" in cli("recipe", "--active-within", span, code=2).err
    assert '"30m"' in cli("recipe", "--active-within", "30min").out


def test_digests_in_place_of_addresses_are_explained(cli):
    cli("fit", "orders.csv", "--column", "user=Email", "-o", "m.npz")
    command = ["recommend", "--model", "m.npz", "--for", "users", "-o", "feed.json"]
    assert "3 user ids are SHA-256" in cli(*command).err
    assert "SHA-256" not in cli(*command, "orders.csv", "--column", "user=Email").err


def test_a_line_without_an_id_takes_it_from_the_dataset():
    later = write(
        "later.csv", HEADER + "".join(lines(n, "A", False) + lines(n, "BC") for n in (6, 7))
    )
    log = recsys.add_export("shop", later).dataset.log
    assert (len(log), log.item_ids.to_pylist()) == (6 * 4 + 3, list("ABCD"))


def test_a_newer_product_table_needs_no_export(cli):
    command = ["refresh", "shop", "--products", "p.csv", "--model", "m.npz", "--json"]
    for price, is_changed in ((2, True), (3, True), (3, False)):
        write("p.csv", f"SKU,Product Name,Price\nA,Red apple,{price}\nE,Eggs,5\n")
        assert json.loads(cli(*command).out)["changed"] == is_changed
    items = recsys.load_model("m.npz").catalogue
    assert items.names.to_pylist() == ["Red apple", "Bread", "Cream", "Dates", "Eggs"]
    assert items.prices[[0, 4]].tolist() == [3, 5]
    assert len(recsys.load_dataset("shop").log) == 6 * 4
