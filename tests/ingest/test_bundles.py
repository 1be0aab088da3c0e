"""Folders, zips and packed files."""

import gzip
import random
import zipfile
from compression import zstd
from contextlib import suppress
from unittest.mock import Mock

import cloudpickle
import pandas as pd
import pytest

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.formats import bundles
from recsys.ingest.inputs import open_tables
from recsys.ingest.questions import WhichEncoding
from recsys.ingest.settings import Reading
from tests.ingest.raw_tables import only_table, parquet, rows_in, zipped

LOG = b"session,aid\n" + b"".join(b"%d,%d\n" % (n // 3, n * n) for n in range(60))
METHODS = [
    zipfile.ZIP_STORED,
    zipfile.ZIP_DEFLATED,
    zipfile.ZIP_BZIP2,
    zipfile.ZIP_LZMA,
    zipfile.ZIP_ZSTANDARD,
]
PACKERS = [gzip.compress, zstd.compress, lambda log: zipped({"a.csv.zst": zstd.compress(log)})]
PACKERS += [lambda log, method=method: zipped({"é.csv": log}, method) for method in METHODS]


@pytest.fixture(params=["folder", "zip"])
def bundle(request, tmp_path, write):
    def bundle(members):
        if request.param == "zip":
            return write(zipped(members), "shop")
        for name, content in members.items():
            (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
            write(content, f"shop/{name}")
        return tmp_path / "shop"

    return bundle


def test_subfolders_are_read_and_bookkeeping_is_not(bundle):
    spare = ["_SUCCESS", "a/_metadata", "__MACOSX/a/x.csv", ".git/x", "a/.x.crc", "_temporary/0/x"]
    members = dict.fromkeys(["_x.csv", "a/x.csv", "b/c/x.csv"], LOG) | dict.fromkeys(spare, b"\xff")
    path = bundle(members)
    raw_tables = open_tables(path, Reading())
    assert [raw_table.name for raw_table in raw_tables] == [
        "shop/_x.csv",
        "shop/a/x.csv",
        "shop/b/c/x.csv",
    ]
    assert all(
        raw_table.path.is_file() and raw_table.path.is_relative_to(path) for raw_table in raw_tables
    )


def test_a_link_to_a_folder_above_is_not_followed_for_ever(write, tmp_path):
    write(LOG)
    (tmp_path / "again").symlink_to(tmp_path)
    assert len(rows_in(tmp_path)) == 60


def test_a_delta_table_is_refused(bundle):
    with pytest.raises(RecsysError, match="Delta table"):
        rows_in(bundle({"a.csv": LOG, "_delta_log/0.json": "{}"}))


def test_partitions_are_the_columns_that_pandas_wrote(tmp_path, write):
    frame = pd.DataFrame({"aid": [*"abc"], "type": ["add to/cart", "buy", None], "day": "007"})
    frame.to_parquet(tmp_path / "log", partition_cols=["day", "type"])
    expected = [row.dropna().to_dict() for _, row in frame.iterrows()]
    files = sorted((tmp_path / "log").rglob("*.parquet"))
    packed = write(zipped({str(file.relative_to(tmp_path)): file.read_bytes() for file in files}))
    for rows in (rows_in(tmp_path / "log"), rows_in(packed), [rows_in(f)[0] for f in files]):
        assert sorted(rows, key=lambda row: row["aid"]) == expected


def test_a_partition_adds_no_blank_row_and_replaces_no_column(bundle):
    path = bundle({"type=buy/aid=9/a.csv": "session,aid\n1,2\n,\nsession,aid\n"})
    assert rows_in(path) == [{"session": "1", "aid": "2", "type": "buy"}]


def test_row_groups_are_tables_that_can_travel(tmp_path, write):
    (tmp_path / "type=buy").mkdir()
    write(parquet({"aid": [*"abcde"]}, row_group_size=2), "type=buy/a.parquet")
    whole = only_table(tmp_path)
    parts = [cloudpickle.loads(cloudpickle.dumps(part)) for part in whole.parts()]
    assert [part.sample.lines.tolist() for part in parts] == [[1, 2], [3, 4], [5]]
    assert [row for part in parts for row in rows_in(part)] == rows_in(whole)


def test_each_file_has_its_own_encoding(bundle):
    text = "session,aid\n1,텐트\n"
    path = bundle({"a.csv": text, "b/a.json": '{"aid": "텐트"}'.encode("cp949")})
    with pytest.raises(WhichEncoding) as question:
        rows_in(path)
    rows = rows_in(path, encodings={question.value.file: "cp949"})
    assert [row["aid"] for row in rows] == ["텐트", "텐트"]


@pytest.mark.parametrize("pack", PACKERS)
def test_packed_files_are_read_and_damage_is_named(pack, write):
    packed, rng = pack(LOG), random.Random(1)
    assert rows_in(write(packed)) == rows_in(write(LOG))
    with pytest.raises(RecsysError, match="damaged or cut off"):
        rows_in(write(packed[:-9]))
    for at in range(len(packed)):
        with suppress(RecsysError):
            rows_in(write(packed[:at] + rng.randbytes(1) + packed[at + 1 :], "damaged"))


def test_zstd_has_the_limits_of_gzip(write, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 100_000)
    with pytest.raises(RecsysError, match="200 times its size"):
        rows_in(write(zstd.compress(b"session,aid\n" + b"1,1\n" * 2_000_000)))


def test_a_zip_is_listed_once(write, monkeypatch):
    path = write(zipped({f"{n}.csv": LOG for n in range(20)}))
    listing = Mock(wraps=zipfile.ZipFile)
    monkeypatch.setattr(bundles, "ZipFile", listing)
    assert len(rows_in(path)) == 20 * 60
    assert listing.call_count == 1
