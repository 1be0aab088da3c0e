"""Small files that are read as one table give what they give one by one."""

import random

import pytest

from recsys.core.errors import RecsysError
from recsys.ingest import series
from recsys.ingest.inputs import open_each
from recsys.ingest.read import import_log, import_with_test
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table
from tests.ingest.raw_tables import zipped

CLICKS = "session,aid,ts,type,note"
ORDERS = "order_id,customer_id,created_at,sku,quantity,status"


def click(rng, file):
    sound = f"{rng.randrange(9)},{rng.randrange(9)},{1_700_000_000 + rng.randrange(9)},clicks,"
    odd = [",", "1,2", '1,2,3,"open', f"{file},,1700000000,carts,", CLICKS]
    return rng.choice(odd) if rng.random() < 0.1 else sound + rng.choice(["", " é", '"a\n,b"'])


def order_line(rng, file):
    number = file // 2 + rng.randrange(2)
    head = f"{number},u{number % 3},2024-03-{number + 1:02} 10:00:00"
    status = "cancelled" if rng.random() < 0.1 else "paid"
    head = head if rng.random() < 0.9 else ",,"
    return f"{head},p{rng.randrange(4)},{rng.choice('1112')},{status}"


def a_return(rng, file):
    return f"{90 + file},u{rng.randrange(3)},2024-04-01 10:00:00,p{rng.randrange(4)},-1,paid"


def exports(seed):
    rng = random.Random(seed)
    header, row = [(CLICKS, click), (ORDERS, order_line)][seed % 2]
    title = ["Export of the day", ""] * (seed % 3 == 0)
    files = {}
    for file in range(30):
        rows = [row(rng, file) for _ in range(0 if file == 17 else 25)]
        rows += [a_return(rng, file)] * (header == ORDERS and file % 4 == 0)
        text = rng.choice(["\n", "\r\n"]).join([*title, header, *rows]) + rng.choice(["", "\n"])
        files[f"{file:02}.csv"] = text
    return files


@pytest.fixture(params=["folder", "zip", "named"])
def saved(request, tmp_path, write):
    def saved(files):
        if request.param == "zip":
            return write(zipped(files), "shop.zip")
        (tmp_path / "shop").mkdir()
        paths = [write(text, f"shop/{name}") for name, text in files.items()]
        return paths if request.param == "named" else tmp_path / "shop"

    return saved


def n_tables(sources):
    return sum(map(len, open_each(sources, Reading())))


def assert_as_one_by_one(sources, monkeypatch):
    joined = import_log(sources)
    monkeypatch.setattr(series, "_LEAST_FILES", 10**6)
    apart = import_log(sources)
    assert joined.log.to_frame().equals(apart.log.to_frame())
    assert joined.receipt.summary == apart.receipt.summary
    assert joined.receipt.rejects.equals(apart.receipt.rejects)
    assert joined.log.rows().tolist() == apart.log.rows().tolist()
    return joined.receipt.summary


@pytest.mark.parametrize("seed", range(4))
def test_events_rejects_repeats_and_returns_are_the_same(saved, monkeypatch, seed):
    sources = saved(exports(seed))
    assert n_tables(sources) < 10
    summary = assert_as_one_by_one(sources, monkeypatch)
    assert len(summary["files"]) == 30
    assert summary["ignored_by_reason"]["already given by another file"]
    assert summary["sent_back" if seed % 2 else "rejected"]
    assert len(summary["notes"]) < 8


@pytest.mark.parametrize(
    "odd",
    [
        "session,aid,ts\n7,7,1700000000000\n",
        "session,aid,ts\n7,7,20240331\n",
        "session,aid,ts\n7,7,2024-03-31 10:00\n",
        "session,aid,ts\n7,7,1700000000,\n",
        'session,aid,ts\n7, "a,b",1700000000\n',
        "session;aid;ts\n7;7;1700000000\n",
        "aid,session,ts\n8,7,1700000000\n",
        "code,city\n1,Seoul\n",
        "",
    ],
)
def test_a_file_that_differs_is_read_in_its_own_way(write, tmp_path, monkeypatch, odd):
    for file in range(21):
        write(odd if file == 10 else f"session,aid,ts\n{file},1,1700000000\n", f"{file:02}.csv")
    assert not assert_as_one_by_one(tmp_path, monkeypatch)["rejected"]


def test_files_without_a_header_are_joined(write, tmp_path):
    for file in range(10):
        write(f"{file},1\n{file},2\n", f"{file}.csv")
    assert n_tables(tmp_path) == 1
    assert read_table(tmp_path)["column 1"].to_pylist() == [str(n // 2) for n in range(20)]


def test_a_broken_file_or_line_is_named(write, tmp_path):
    for file in range(10):
        write("session,aid\n1,2\n" + "3\n4\n" * (file == 6), f"{file}.csv")
    with pytest.raises(RecsysError, match=r"rows read from \S+/6.csv .* on line 3:"):
        import_log(tmp_path)
    with pytest.raises(RecsysError, match=r"Line 3 of \S+/6.csv"):
        read_table(tmp_path)


def test_test_files_stay_out_of_the_log(write, tmp_path):
    for file in range(20):
        write(f"session,aid\n{file},1\n", f"{'a' if file < 10 else 'test'}-{file}.csv")
    log, test = import_with_test(tmp_path, (), Reading())
    assert (log.log.n_sessions, test.log.n_sessions) == (10, 10)
    assert sum("is a test file" in note for note in log.receipt.summary["notes"]) == 1
    log, test = import_with_test(tmp_path, tmp_path / "a-4.csv", Reading())
    assert log.log.session_ids.to_pylist() == [*"012356789"]
