"""`fit` and `recommend`: what they write is what Python gives, in every format."""

import json
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

import recsys
from recsys.export import lists as writing
from tests.logs import awkward_shop

READERS = {
    "csv": lambda path: pd.read_csv(path, dtype=str),
    "csv.gz": lambda path: pd.read_csv(path, dtype=str),
    "xlsx": lambda path: pd.read_excel(path, dtype=str),
    "parquet": pd.read_parquet,
}
COLUMNS = {"items": ["item", "item_name", "rank", "neighbour"], "users": ["user", "rank", "item"]}


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = awkward_shop()
    frame[:-60].to_csv("log.csv", index=False)
    frame[-60:].to_csv("later.csv", index=False)


@pytest.mark.parametrize("ending", READERS)
def test_a_table_holds_each_sessions_lists_with_their_reasons(cli, ending):
    cli("recommend", "log.csv", "--test", "later.csv", "-k", 4, "-o", f"out.{ending}")
    table, model = READERS[ending](f"out.{ending}"), recsys.fit("log.csv")
    assert list(table) == ["session", "target", "rank", "item", "item_name", "score", "reason"]
    later = recsys.read_log("later.csv")
    assert len(table) == later.n_sessions * 3 * 4
    for at, session in enumerate(later.session_ids.to_pylist()):
        rows = table[(table.session == session) & (table.target == "carts")]
        explained = recsys.explain(model, later.session_range(at, at + 1), "carts", 4)
        assert list(rows.item) == [each.item for each in explained]
        assert list(rows.reason) == [str(each.origin) for each in explained]
        assert list(rows.score.astype(float)) == pytest.approx([e.score for e in explained])


@pytest.mark.parametrize("target", [None, "orders"])
def test_a_feed_is_one_object_from_each_id_to_its_ids(cli, target):
    chosen = ["--list", target] if target else []
    printed = cli("recommend", "log.csv", "-k", 5, *chosen, "-o", "feed.json", "--json")
    expected = recsys.fit("log.csv").recommend("log.csv", 5).to_dict(target or "clicks")
    assert json.loads(Path("feed.json").read_bytes()) == expected
    assert json.loads(printed.out) == {
        "output": "feed.json",
        "sessions": len(expected),
        "places": 5 * len(expected),
    }


@pytest.mark.parametrize("ending", ["csv", "parquet", "json"])
def test_a_saved_model_gives_the_logs_bytes(cli, ending):
    recipe = "--recipe", "classic"
    cli("fit", "log.csv", *recipe, "-o", "model.npz")
    cli("recommend", "log.csv", *recipe, "--hide-seen", "--test", "later.csv", "-o", f"a.{ending}")
    for sessions in (["later.csv"], ["--test", "later.csv"]):
        cli("recommend", "--model", "model.npz", "--hide-seen", *sessions, "-o", f"b.{ending}")
        assert Path(f"a.{ending}").read_bytes() == Path(f"b.{ending}").read_bytes()


@pytest.mark.parametrize(
    ("whom", "name"), [("items", None), ("items", "similar"), ("users", None), ("users", "new")]
)
def test_other_lists_are_pythons_from_a_log_or_a_model_with_rules(cli, whom, name):
    rule, chosen = ("--exclude", "a/b 37"), ["--for", whom, "-k", 6, *["--list", name] * bool(name)]
    cli("recommend", "log.csv", *rule, *chosen, "-o", "a.csv")
    cli("fit", "log.csv", *rule, "-o", "ruled.npz")
    cli("recommend", "--model", "ruled.npz", *chosen, "-o", "b.csv")
    cli("fit", "log.csv", "-o", "plain.npz")
    cli("recommend", "--model", "plain.npz", *rule, *chosen, "-o", "c.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() == Path("c.csv").read_bytes()

    recommend = getattr(recsys.fit("log.csv"), f"recommend_for_{whom}")
    expected = recommend(k=6, exclude=["a/b 37"], **{"kind": name} if name else {}).to_dict()
    assert expected != recommend(k=6, **{"kind": name} if name else {}).to_dict()
    table = READERS["csv"]("a.csv")
    query, listed = COLUMNS[whom][0], COLUMNS[whom][-1]
    headings = [*COLUMNS[whom], f"{listed}_name", "score", "reason"]
    assert list(table)[: len(headings)] == headings
    assert table.groupby(query)[listed].agg(list).to_dict() == expected
    cli("recommend", "--model", "ruled.npz", *chosen, "-o", "feed.json")
    assert json.loads(Path("feed.json").read_bytes()) == expected


def test_a_log_gives_a_saved_model_the_addresses_that_it_keeps_as_digests(cli):
    frame = awkward_shop()
    frame.assign(user_id=frame.user_id + "@example.com").to_csv("mail.csv", index=False)
    cli("fit", "mail.csv", "-o", "model.npz")
    for name, source in (
        ("a", "mail.csv"),
        ("b", "mail.csv --model model.npz"),
        ("c", "--model model.npz"),
    ):
        cli("recommend", *source.split(), "--for", "users", "-o", f"{name}.json")
    plain, named, digested = (json.loads(Path(f"{name}.json").read_bytes()) for name in "abc")
    assert named == plain
    assert digested == {sha256(user.encode()).hexdigest(): each for user, each in plain.items()}


def test_users_who_have_bought_nothing_are_counted_and_keep_their_place_in_the_feed(cli):
    frame = awkward_shop()
    frame.loc[frame.user_id == "고객/1", "event"] = "view"
    frame.to_csv("log.csv", index=False)
    printed = cli("recommend", "log.csv", "--for", "users", "--list", "again", "-o", "feed.json")
    assert "1 of 40 users got an empty list" in printed.err
    assert json.loads(Path("feed.json").read_bytes())["고객/1"] == []


def test_the_parts_of_a_long_table_add_up_to_it(monkeypatch):
    lists = recsys.fit("log.csv").recommend("log.csv", 3, reasons=True)
    monkeypatch.setattr(writing, "_ROWS_AT_ONCE", 100)
    recsys.write_lists(lists, "out.parquet")
    assert pd.read_parquet("out.parquet").equals(lists.to_frame())
    monkeypatch.setattr(writing, "XLSX_ROWS", 100)
    with pytest.raises(recsys.RecsysError, match="a sheet holds 100"):
        recsys.write_lists(lists, "out.xlsx")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o out.csv", "Name a log"),
        ("log.csv -o out.txt", ".parquet, .json"),
        ("absent.csv --list likes -o out.csv", "'likes' is not one of"),
        ("absent.csv --for items --list carts -o out.csv", "not one of: together"),
        ("log.csv --for items --test later.csv -o out.csv", "--test would do nothing"),
        ("log.csv --least-shared 2 -o out.csv", "for items alone"),
        ("--model model.npz log.csv --for items -o out.csv", "Leave out the log"),
        ("--model model.npz --for items --since 2020-01-01 -o out.csv", "no log is read"),
        ("log.csv --for users --hide-seen -o out.csv", "for no session"),
        ("log.csv --for users --column user= -o out.csv", "has no users"),
        ("--model model.npz --for users -o out.csv", "no lists for users"),
        ("--model model.npz log.csv --column user= --for users -o out.csv", "names no users"),
        ("--model log.csv later.csv -o out.csv", "not a saved recipe model"),
        ("--model model.npz -o out.csv", "Name the sessions"),
        ("--model model.npz log.csv --test later.csv -o out.csv", "Name the sessions"),
        ("--model model.npz log.csv --window 2h -o out.csv", "fitted already"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(cli, words, message):
    recsys.fit("log.csv", "classic").save("model.npz")
    assert message in cli("recommend", *words.split(), code=2).err
    assert not list(Path().glob("out.*"))
