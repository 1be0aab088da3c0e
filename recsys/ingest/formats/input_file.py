"""Bytes on disk or in a zip, and their text in blocks of whole lines."""

import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, cast
from zipfile import BadZipFile

import numpy as np

from recsys.core.errors import RecsysError
from recsys.core.memory import format_bytes
from recsys.ingest import limits
from recsys.ingest.questions import WhichEncoding

_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a frame to skip.
_FIRST_BLOCK = 1 << 19  # Characters. Small, because previews read it.
_BLOCK = 1 << 22


@dataclass(frozen=True)
class InputFile:
    """Bytes that can be opened any number of times."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path  # Of its file or its zip, with links resolved.
    is_on_disk: bool = True

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile:
            raise damaged(self.name) from None
        except OSError as error:
            if not error.errno:  # As gzip and bzip2 report damage.
                raise damaged(self.name) from None
            raise RecsysError(f"Cannot read {self.name}: {error.strerror}.") from None

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class Block(NamedTuple):
    """Whole lines in UTF-8, each ended by a line feed."""

    data: bytes
    first_line: int
    n_lines: int
    done: float


def damaged(name: str) -> RecsysError:
    return RecsysError(f"{name} is damaged or cut off. Export or copy it again.")


def check_unpacked(name: str, packed: int, unpacked: int, most: int) -> None:
    if unpacked > most:
        raise RecsysError(
            f"{name} unpacks to more than the limit of {format_bytes(most)}. "
            "Split it, or save it as Parquet."
        )
    if unpacked > max(limits.PACKING_GRACE_BYTES, limits.PACKING_RATIO * packed):
        raise RecsysError(
            f"{name} unpacks to more than the limit of {limits.PACKING_RATIO} times its size. "
            "If it is a real log, unpack it first."
        )


def opening(file: InputFile, encoding: str) -> str:
    """The first characters of a text file, after any white space."""
    with _decoded(file, encoding) as (_, text):
        start = text.read(_FIRST_BLOCK)
    if 4 * start.count("\0", 0, 100) > len(start[:100]):  # UTF-16 can pass for UTF-8 with NULs.
        raise WhichEncoding(file.name, encoding)
    return start.lstrip()


def blocks(file: InputFile, encoding: str, longest_line: int) -> Iterator[Block]:
    # Once glibc has freed so much in one piece, it reuses each block's memory for the next.
    np.empty(7 * _BLOCK, np.uint8)
    size, line, unpacked = _FIRST_BLOCK, 1, 0
    with _decoded(file, encoding) as (raw, text):
        while lines := text.read(size):
            lines += text.readline(longest_line + 1)
            data = (lines if lines.endswith("\n") else lines + "\n").encode(errors="replace")
            unpacked += len(data)
            check_unpacked(file.name, raw.tell(), unpacked, limits.UNPACKED_BYTES)
            if (start := _long_line(lines, longest_line)) is not None:
                line += lines.count("\n", 0, start)
                raise RecsysError(
                    f"Line {line:,} of {file.name} is longer than the limit of {longest_line:,} "
                    "characters. Check that the file is a table with one row on each line."
                )
            n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield Block(data, line, n_lines, raw.tell() / file.size)
            size, line = _BLOCK, line + n_lines


@contextmanager
def _decoded(file: InputFile, encoding: str) -> Iterator[tuple[IO[bytes], IO[str]]]:
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with file.open() as raw:
        start, stream = raw.read(4), raw
        raw.seek(0)
        if start.startswith((_GZIP, *_ZSTD)):
            stream = cast(IO[bytes], (gzip if start.startswith(_GZIP) else zstd).open(raw))
        try:
            with io.TextIOWrapper(stream, codec) as text:
                yield raw, text
        except UnicodeError:
            raise WhichEncoding(file.name, encoding) from None


def _long_line(lines: str, longest: int) -> int | None:
    """Where the first line of more than `longest` characters starts."""
    start = 0
    while len(lines) - start > longest:
        end = lines.rfind("\n", start, start + longest + 1)
        if end < 0:
            return start
        start = end + 1
    return None
