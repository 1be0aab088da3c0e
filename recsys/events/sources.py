"""Open whatever the user names. A file's first bytes tell its format, not its extension."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol
from zipfile import ZipFile, ZipInfo

from recsys.errors import RecsysError
from recsys.events import limits
from recsys.events.formats.blob import Blob, check_unpacked, opening
from recsys.events.formats.columnar import frame_sheet, parquet_sheet
from recsys.events.formats.delimited import delimited_sheet
from recsys.events.formats.json_lines import json_sheet
from recsys.events.formats.sheet import Sheet
from recsys.events.formats.workbook import workbook_sheets
from recsys.events.settings import Reading


class Frame(Protocol):
    """A pandas or Polars DataFrame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source = str | os.PathLike[str] | Frame
Sources = Source | Sequence[Source]

_FORMATS = "CSV or TSV (plain, gzip or zip), Parquet, xlsx or JSON Lines"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"SQLite format": "an SQLite database",
}
_NOT_TABLES = (".md", ".pdf", ".png", ".jpg", ".html", ".docx")  # Packed beside the data.


def listed(sources: Sources) -> list[Source]:
    """One source or many as a list, in which a file that was named twice comes once."""
    if not isinstance(sources, list | tuple):
        return [sources]  # type: ignore[list-item]
    paths = (str, os.PathLike)
    keys = (Path(each).resolve() if isinstance(each, paths) else id(each) for each in sources)
    return list(dict(zip(keys, sources, strict=True)).values())


def open_sheets(source: Source, reading: Reading) -> list[Sheet]:
    """The tables in a source: one, unless it is a folder, a zip or a workbook."""
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "__arrow_c_stream__"):
            raise RecsysError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
        return [frame_sheet(source)]
    path = Path(source)
    try:
        files = sorted(filter(_is_data_file, path.iterdir())) if path.is_dir() else [path]
        blobs = [Blob(file.name, file.stat().st_size, partial(_file, file)) for file in files]
    except OSError as error:
        raise RecsysError(f"Cannot read {path}: {error.strerror}.") from None
    if path.exists() and not path.is_dir() and not path.is_file():
        raise RecsysError(f"{path} is a pipe or a device. Save the log to a file first.")
    sheets = [sheet for blob in blobs for sheet in _sheets(blob, reading)]
    if not sheets:
        raise RecsysError(f"{path.name} is empty: it holds no table. Give {_FORMATS}.")
    return sheets


def _sheets(blob: Blob, reading: Reading, in_zip: bool = False) -> list[Sheet]:
    start = blob.start(16)
    if start.startswith(b"PAR1"):
        return [parquet_sheet(blob)]
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped_sheets(blob, reading, in_zip)
    for magic, kind in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise RecsysError(f"{blob.name} is {kind}. Save it as {_FORMATS}.")
    text = opening(blob, reading.encoding)
    if not text:
        return []
    if re.match(r"\[\s*[\[{]", text):
        raise RecsysError(f"{blob.name} is one JSON array. Save it with one object on each line.")
    if re.match(r"(?i)<(!doctype|html|\?xml)", text):
        raise RecsysError(f"{blob.name} is a web page or XML. Save it as {_FORMATS}.")
    if re.match(r'(?:(?://|#|```).*\s+){0,5}\{\s*["}]', text):
        return [json_sheet(blob, reading.encoding)]
    return [delimited_sheet(blob, reading)]


def _zipped_sheets(blob: Blob, reading: Reading, in_zip: bool) -> list[Sheet]:
    with _archive(blob) as archive:
        members = archive.infolist()
        if len(members) > limits.ZIP_MEMBERS:
            raise RecsysError(
                f"{blob.name} holds more than the limit of {limits.ZIP_MEMBERS:,} files. "
                "Join them into fewer."
            )
        if "xl/workbook.xml" in archive.namelist():
            return workbook_sheets(blob, archive, reading)
    if in_zip:
        raise RecsysError(f"{blob.name} is a zip inside a zip. Unpack it first.")
    unpacked = sum(member.file_size for member in members)
    check_unpacked(blob.name, blob.size, unpacked, limits.UNPACKED_BYTES)
    blobs = [
        Blob(f"{blob.name}/{member.filename}", member.file_size, partial(_member, blob, member))
        for member in sorted(members, key=lambda member: member.filename)
        if not member.is_dir() and _is_data_name(PurePosixPath(member.filename))
    ]
    return [sheet for inner in blobs for sheet in _sheets(inner, reading, in_zip=True)]


def _file(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def _archive(blob: Blob) -> Iterator[ZipFile]:
    with blob.open() as stream, ZipFile(stream) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise RecsysError(f"{blob.name} has a password. Unpack it first.")
        try:
            yield archive
        except NotImplementedError:
            raise RecsysError(f"{blob.name} is packed in a rare way. Unpack it first.") from None


@contextmanager
def _member(blob: Blob, member: ZipInfo) -> Iterator[IO[bytes]]:
    with _archive(blob) as archive, archive.open(member) as stream:
        yield stream


def _is_data_name(path: PurePosixPath | Path) -> bool:
    return not path.name.startswith((".", "~$")) and path.suffix.lower() not in _NOT_TABLES


def _is_data_file(path: Path) -> bool:
    return path.is_file() and _is_data_name(path)
