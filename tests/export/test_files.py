import csv
import gzip
import io
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recsys
from recsys.core.errors import RecsysError
from recsys.export.tables import table_bytes
from tests.logs import lists_of, log_of

TEXTS = [
    "=1+1",
    "@SUM(A1)",
    "+82",
    "-x",
    "{=A1}",
    'a,"b"\nc',
    "http://example.invalid",
    "한글",
    "007",
    "-5",
]


def read_rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_spreadsheets_get_text_and_no_formula():
    table = pa.table({"=name": TEXTS, "weight": [-1.5] * len(TEXTS)})
    content = table_bytes(table, "csv")
    assert content.startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    assert header == ["'=name", "weight"]
    assert rows == [["'" * (at < 4) + text, "-1.5"] for at, text in enumerate(TEXTS)]

    cells = openpyxl.load_workbook(io.BytesIO(table_bytes(table, "xlsx"))).active["A"]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (t, "s", None) for t in ["=name", *TEXTS]
    ]
    assert pq.read_table(io.BytesIO(table_bytes(table, "parquet"))) == table


@pytest.mark.parametrize(
    ("name", "message"), [("a.txt", "end its name in"), ("no/a.csv", "does not exist")]
)
def test_a_bad_path_is_named(tmp_path, name, message):
    with pytest.raises(RecsysError, match=message):
        recsys.write_table(pa.table({"a": [1]}), tmp_path / name)


def test_a_submission_keeps_ids_as_they_were_spelled(tmp_path):
    log = log_of([("s,1", "007", 0, 0), ("s,1", 'a,"b', 1, 0), ("한", "7", 0, 0)])
    made = recsys.submit(recsys.fit(log, "classic"), log)
    made.write(tmp_path / "s.csv")
    made.write(tmp_path / "s.csv.gz")
    assert (
        gzip.decompress((tmp_path / "s.csv.gz").read_bytes()) == (tmp_path / "s.csv").read_bytes()
    )
    lists = {"s,1": 'a,"b 007', "한": "7"}
    rows = [[f"{s}_{t}", ids] for t in ("clicks", "carts", "orders") for s, ids in lists.items()]
    assert read_rows(tmp_path / "s.csv") == [["session_type", "labels"], *rows]


@pytest.mark.parametrize("recipe", ["otto", "blend"])
def test_the_next_best_item_replaces_an_id_with_white_space(tmp_path, recipe):
    shop = recsys.demo_shop(500)
    ids = [f"BANK {id_}" if id_ == "1002" else id_ for id_ in shop.item_ids.to_pylist()]
    log = replace(shop, item_ids=pa.array(ids))
    made = recsys.submit(recsys.fit(log, recipe), log)
    made.write(tmp_path / "s.csv")
    whole = [row for target in range(3) for row in lists_of(made.unrestricted, target).values()]
    assert made.replaced == {"BANK 1002": sum("BANK 1002" in row for row in whole)}
    assert "'BANK 1002'" in made.notes()[-1]
    for (_, labels), row in zip(read_rows(tmp_path / "s.csv")[1:], whole, strict=True):
        kept = [item for item in row if item != "BANK 1002"]
        assert (labels.split()[: len(kept)], len(labels.split())) == (kept, 20)


def test_the_check_catches_a_repeated_item():
    log = recsys.demo_shop(50)
    made = recsys.submit(recsys.fit(log), log)
    item = made.lists.item.copy()
    item[2, 7, 3] = item[2, 7, 9]
    with pytest.raises(RecsysError, match="failed its check"):
        replace(made, lists=replace(made.lists, item=item))


def test_names_as_ids_cannot_be_submitted():
    log = log_of([(0, "red mug", 0, 0), (0, "blue mug", 1, 0)])
    with pytest.raises(RecsysError, match="Every item id holds white space"):
        recsys.submit(recsys.fit(log), log)


def test_a_submission_guards_formulas_but_not_negative_ids(tmp_path):
    log = log_of([("=s", "=1+1", 0, 0), ("-7", "-5", 0, 0), ("-7", "-3", 1, 0)])
    recsys.submit(recsys.fit(log, "classic"), log).write(tmp_path / "s.csv")
    rows = dict(read_rows(tmp_path / "s.csv"))
    assert (rows["'=s_clicks"], rows["-7_clicks"]) == ("'=1+1", "-3 -5")
