"""What a real spreadsheet makes of our files."""

import subprocess
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import recsys
from tests.logs import log_of
from tests.programs import program

IDS = ["007", "12345678901234567890", "1E5", "SEP-2", "상품-1"]
NAMES = ["=1+1", "+1+1", "-1+1", "@SUM(1)", '한글, "따옴표"']
NUMBERS = [1, -5, 8801234567893, 10**15 + 1, 2**63 - 1]
# Commas, quotes, UTF-8, and the first column as text, since CSV itself has no types.
CSV_IMPORT = "--infilter=CSV:44,34,76,1,1/2"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """opened(path) gives each row as Calc shows it, with `formula` in place of any that it ran."""
    office = program("soffice", "libreoffice-calc")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('office').as_uri()}"

    def shown(cell):
        return "formula" if cell.get(f"{TABLE}formula") else "".join(cell.itertext()).strip()

    def rows(path, *options):
        command = [office, profile, "--headless", *options, "--convert-to", "fods", path.name]
        subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=300)
        sheet = ElementTree.parse(path.with_suffix(".fods")).iter(f"{TABLE}table-row")
        return [cells for row in sheet if (cells := list(filter(None, map(shown, row))))]

    return rows


def test_an_unguarded_formula_would_be_seen(opened, tmp_path):
    (tmp_path / "raw.csv").write_text("a,=1+1\n")
    assert opened(tmp_path / "raw.csv", CSV_IMPORT) == [["a", "formula"]]


def test_xlsx_shows_every_cell_as_it_was(opened, tmp_path):
    recsys.write_table(pa.table({"id": IDS, "=name": NAMES, "n": NUMBERS}), tmp_path / "a.xlsx")
    rows = map(list, zip(IDS, NAMES, map(str, NUMBERS), strict=True))
    assert opened(tmp_path / "a.xlsx") == [["id", "=name", "n"], *rows]


def test_csv_keeps_ids_and_korean_and_runs_nothing(opened, tmp_path):
    recsys.write_table(pa.table({"id": IDS, "=name": NAMES}), tmp_path / "a.csv")
    guarded = [f"'{name}" for name in NAMES[:4]] + NAMES[4:]
    rows = map(list, zip(IDS, guarded, strict=True))
    assert opened(tmp_path / "a.csv", CSV_IMPORT) == [["id", "'=name"], *rows]


def test_a_submission_keeps_ids_and_korean_and_runs_nothing(opened, tmp_path):
    log = log_of([("=s", "=1+1", 0, 0), ("손님", "007", 0, 0), ("손님", "상품", 1, 0)])
    recsys.submit(recsys.fit(log, "classic"), log).write(tmp_path / "a.csv")
    rows = dict(opened(tmp_path / "a.csv", CSV_IMPORT))
    assert (rows["'=s_clicks"], rows["손님_orders"]) == ("'=1+1", "상품 007")
