"""Open whatever the user names. A file's first bytes tell its format, not its extension."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

from recsys.core.errors import RecsysError
from recsys.ingest.formats.baskets import rows_as_baskets
from recsys.ingest.formats.bundles import files_at, files_in, open_zip, partition_cells
from recsys.ingest.formats.columnar import frame_table, parquet_table
from recsys.ingest.formats.delimited import delimited_table
from recsys.ingest.formats.input_file import InputFile, opening
from recsys.ingest.formats.json_lines import json_table
from recsys.ingest.formats.libfm import is_libfm, libfm_table
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.formats.workbook import workbook_tables
from recsys.ingest.series import in_series
from recsys.ingest.settings import Reading


class Frame(Protocol):
    """A pandas or Polars DataFrame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableLike = str | os.PathLike[str] | Frame | RawTable
TablesLike = TableLike | Sequence[TableLike]

_FORMATS = "CSV or TSV (plain, gzip, zstd or zip), Parquet, xlsx or JSON Lines"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"SQLite format": "an SQLite database",
}


def listed(sources: TablesLike) -> list[TableLike]:
    """One source or many as a list, in which a file that was named twice comes once."""
    if not isinstance(sources, list | tuple):
        return [sources]  # type: ignore[list-item]
    paths = (str, os.PathLike)
    keys = (os.path.realpath(each) if isinstance(each, paths) else id(each) for each in sources)
    return list(dict(zip(keys, sources, strict=True)).values())


def open_each(sources: TablesLike, reading: Reading) -> list[list[RawTable]]:
    """The tables in each source. Files that were named one by one may be joined, as in a folder."""
    opened = []
    for are_files, group in groupby(listed(sources), _is_file):
        if not are_files:
            opened += [open_tables(source, reading) for source in group]
            continue
        files = [file for path in group for file in files_at(Path(path))]  # type: ignore[arg-type]
        opened += in_series(files, reading, partial(_tables_or_error, reading=reading))
    return opened


def open_tables(source: TableLike, reading: Reading) -> list[RawTable]:
    """The tables in a source: one, unless it is a folder, a zip or a workbook."""
    if isinstance(source, RawTable):
        return [source]
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "__arrow_c_stream__"):
            raise RecsysError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
        return [_laid_out(frame_table(source, reading), reading)]
    path = Path(source)
    return _some(_tables_of(files_at(path), reading), path.name)


def _is_file(source: TableLike) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113


def _tables_or_error(file: InputFile, reading: Reading) -> list[RawTable]:
    return _some(_tables(file, reading, in_zip=False), file.name.rpartition("/")[2])


def _some(tables: list[RawTable], name: str) -> list[RawTable]:
    if not tables:
        raise RecsysError(f"{name} is empty: it holds no table. Give {_FORMATS}.")
    return tables


def _tables_of(files: list[InputFile], reading: Reading, in_zip: bool = False) -> list[RawTable]:
    opened = in_series(files, reading, partial(_tables, reading=reading, in_zip=in_zip))
    return [table for tables in opened for table in tables]


def _tables(file: InputFile, reading: Reading, in_zip: bool) -> list[RawTable]:
    start = file.start(16)
    if not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        tables = _file_tables(file, start, reading)
    elif "xl/workbook.xml" in (archive := open_zip(file)).namelist():
        tables = workbook_tables(file, archive, reading)
    elif in_zip:
        raise RecsysError(f"{file.name} is a zip inside a zip. Unpack it first.")
    else:
        return _tables_of(files_in(file, archive), reading, in_zip=True)
    return [
        replace(table, path=file.path).with_cells(partition_cells(file.name)) for table in tables
    ]


def _file_tables(file: InputFile, start: bytes, reading: Reading) -> list[RawTable]:
    if start.startswith(b"PAR1"):
        return [_laid_out(parquet_table(file, reading), reading)]
    for magic, kind in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise RecsysError(f"{file.name} is {kind}. Save it as {_FORMATS}.")
    encoding = reading.encoding_of(file.name)
    text = opening(file, encoding)
    if not text:
        return []
    if re.match(r"\[\s*[\[{]", text):
        raise RecsysError(f"{file.name} is one JSON array. Save it with one object on each line.")
    if re.match(r"(?i)<(!doctype|html|\?xml)", text):
        raise RecsysError(f"{file.name} is a web page or XML. Save it as {_FORMATS}.")
    if re.match(r'(?:(?://|#|```).*\s+){0,5}\{\s*["}]', text):
        return [_laid_out(json_table(file, reading), reading)]
    if reading.layout == "events" and is_libfm(text):
        return [libfm_table(file, encoding)]
    return [delimited_table(file, reading)]


def _laid_out(table: RawTable, reading: Reading) -> RawTable:
    return rows_as_baskets(table, reading) if reading.layout == "baskets" else table
