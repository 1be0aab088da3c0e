"""The files in a folder or a zip, each named by its path there."""

import io
import os
import re
from collections.abc import Buffer, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import IO
from urllib.parse import unquote
from zipfile import ZipFile, ZipInfo

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.formats.input_file import InputFile, check_unpacked, damaged

_NOT_TABLES = (".md", ".pdf", ".png", ".jpg", ".html", ".docx")  # Packed beside the data.
_BOOKKEEPING = re.compile(
    r"\.(?!\.?$).*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|.*_\$folder\$"
    r"|_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\w+)"
)
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")
_ZIP_BUFFER = 1 << 16


def files_at(path: Path) -> list[InputFile]:
    """A file, or the files in a folder and below it."""
    *folders, last = os.path.abspath(path).split(os.sep)  # noqa: PTH100, PTH206 (links keep names)
    above = list(takewhile(_PARTITION.fullmatch, reversed(folders)))
    name, real = "/".join([*reversed(above), last]), Path(os.path.realpath(path))
    try:
        status = path.stat()
        if S_ISDIR(status.st_mode):
            return list(_walk(real, name, name, set()))
        if not S_ISREG(status.st_mode):
            raise RecsysError(f"{path} is a pipe or a device. Save the log to a file first.")
        return [InputFile(name, status.st_size, partial(_open, real), real)]
    except OSError as error:
        raise RecsysError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def open_zip(file: InputFile) -> ZipFile:
    """The list of members is read once. No file stays open, so there is nothing to close."""
    with file.open():  # Names any damage.
        try:
            archive = ZipFile(io.BufferedReader(_Reopened(file), _ZIP_BUFFER))
        except ValueError, OverflowError, NotImplementedError:
            raise damaged(file.name) from None
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise RecsysError(f"{file.name} has a password. Unpack it first.")
    if len(archive.infolist()) > limits.ZIP_MEMBERS:
        raise RecsysError(
            f"{file.name} holds more than the limit of {limits.ZIP_MEMBERS:,} files. "
            "Join them into fewer."
        )
    return archive


def files_in(file: InputFile, archive: ZipFile) -> list[InputFile]:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    check_unpacked(file.name, file.size, unpacked, limits.UNPACKED_BYTES)
    files = []
    for member in sorted(members, key=lambda member: member.filename):
        inner = member.filename.replace("\\", "/")
        if not inner.endswith("/") and all(_is_data(part, file.name) for part in inner.split("/")):
            name = f"{file.name}/{inner}"
            opener = partial(_unpack, archive, member, name)
            files.append(InputFile(name, member.file_size, opener, file.path, is_on_disk=False))
    return files


def partition_cells(name: str) -> dict[str, str | None]:
    """The columns that Spark and its kin keep in the names of a file's folders.

    >>> partition_cells("log/type=add%20to%20cart/day=__HIVE_DEFAULT_PARTITION__/a=b.parquet")
    {'type': 'add to cart', 'day': None}
    """
    found = filter(None, map(_PARTITION.fullmatch, name.split("/")[:-1]))
    return {unquote(pair[1]): None if pair[2] in _NO_VALUE else unquote(pair[2]) for pair in found}


def _walk(folder: Path, name: str, whole: str, seen: set[Path]) -> Iterator[InputFile]:
    seen.add(folder)  # Links may lead in a circle.
    for entry in sorted(os.scandir(folder), key=lambda entry: os.path.normcase(entry.name)):
        if not _is_data(entry.name, whole):
            continue
        real = Path(entry).resolve() if entry.is_symlink() else Path(entry)
        if entry.is_file():
            size = entry.stat().st_size
            yield InputFile(f"{name}/{entry.name}", size, partial(_open, real), real)
        elif entry.is_dir() and real not in seen:
            yield from _walk(real, f"{name}/{entry.name}", whole, seen)


def _is_data(name: str, bundle: str) -> bool:
    if name == "_delta_log":
        raise RecsysError(
            f"{bundle} holds a Delta table, whose files keep rows that were deleted or replaced. "
            "Export the table as plain Parquet."
        )
    return not _BOOKKEEPING.fullmatch(name) and not name.lower().endswith(_NOT_TABLES)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unpack(archive: ZipFile, member: ZipInfo, name: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except NotImplementedError:
        raise RecsysError(f"{name} is packed in a rare way. Unpack it first.") from None
    except ValueError, OverflowError:
        raise damaged(name) from None


class _Reopened(io.RawIOBase):
    """An input file that is open only while it is read."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size)[whence]
        if position < 0:
            raise OSError
        self._position = position
        return position

    def readinto(self, buffer: Buffer) -> int:
        room = memoryview(buffer)
        with self._file.opener() as stream:
            stream.seek(min(self._position, self._file.size))
            data = stream.read(len(room))
        room[: len(data)] = data
        self._position += len(data)
        return len(data)
