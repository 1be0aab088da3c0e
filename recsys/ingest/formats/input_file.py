"""Bytes on disk or in a zip, and their text in blocks of whole lines."""

import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, cast
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.memory import format_bytes
from recsys.ingest import limits
from recsys.ingest.questions import WhichEncoding

_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a frame to skip.
_FIRST_BLOCK = 1 << 19  # Bytes. Small, because previews read it.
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
    with closing(_in_utf8(file, encoding)) as chunks:
        start = next(chunks, (b"", 0))[0]
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeError:
        raise WhichEncoding(file.name, encoding) from None
    if 4 * text.count("\0", 0, 100) > len(text[:100]):  # UTF-16 can pass for UTF-8 with NULs.
        raise WhichEncoding(file.name, encoding)
    return _with_line_feeds(text.encode()).decode().lstrip()


def blocks(file: InputFile, encoding: str, longest_line: int) -> Generator[Block]:
    line, unpacked, rest, position = 1, 0, b"", 0

    def refuse_long_lines(data: bytes) -> None:
        # A line has at least as many bytes as characters.
        if _long_line(data, longest_line) is None:
            return
        data = data.decode(errors="ignore").encode("ascii", "replace")
        if (start := _long_line(data, longest_line)) is not None:
            raise RecsysError(
                f"Line {line + data.count(b'\n', 0, start):,} of {file.name} is longer than the "
                f"limit of {longest_line:,} characters. Check that the file is a table with one "
                "row on each line."
            )

    def block(data: bytes) -> Block:
        if not data.isascii() and not _is_utf8(data):
            raise WhichEncoding(file.name, encoding)
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        return Block(data, line, n_lines, position / file.size)

    with closing(_in_utf8(file, encoding)) as chunks:
        for chunk, position in chunks:
            unpacked += len(chunk)
            check_unpacked(file.name, position, unpacked, limits.UNPACKED_BYTES)
            data = rest + chunk
            half_break = b"\r" * data.endswith(b"\r")  # The next chunk may start with its \n.
            refuse_long_lines(data := _with_line_feeds(data.removesuffix(half_break)))
            end = data.rfind(b"\n") + 1
            rest = data[end:] + half_break
            if end:
                yield (whole := block(data[:end]))
                line += whole.n_lines
    if rest:
        yield block(rest.removesuffix(b"\r") + b"\n")


def _in_utf8(file: InputFile, encoding: str) -> Generator[tuple[bytes, int]]:
    """Chunks that mostly end with a line, each with how much of the file has been read.

    UTF-8 is passed on unchecked: to decode and encode it would take longer than to parse it.
    """
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder, size = codecs.getincrementaldecoder(encoding)(), _FIRST_BLOCK
    mark = codecs.BOM_UTF8 if is_utf8 else b""
    with file.open() as raw, _unpacked(raw) as stream:
        try:
            while chunk := stream.read(size) + stream.readline(_FIRST_BLOCK):
                is_last = len(chunk) < size
                if not is_utf8:
                    chunk = decoder.decode(chunk, is_last).encode(errors="replace")
                last_break = b"\n" * (is_last and not chunk.endswith(b"\n"))
                yield chunk.removeprefix(mark) + last_break, raw.tell()
                if is_last:
                    return
                # Once glibc has freed so much in one piece, it reuses each block's memory.
                np.empty(7 * _BLOCK, np.uint8)
                size, mark = _BLOCK, b""
            decoder.decode(b"", True)
        except UnicodeError:
            raise WhichEncoding(file.name, encoding) from None


def _unpacked(raw: IO[bytes]) -> IO[bytes]:
    start = raw.peek(4)  # type: ignore[attr-defined]
    if not start.startswith((_GZIP, *_ZSTD)):
        return raw
    return cast(IO[bytes], (gzip if start.startswith(_GZIP) else zstd).open(raw))


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _is_utf8(data: bytes) -> bool:
    ends = pa.py_buffer(np.array([0, len(data)], np.int32))
    try:
        pa.Array.from_buffers(pa.string(), 1, [None, ends, pa.py_buffer(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _long_line(data: bytes, longest: int) -> int | None:
    """Where the first line of more than `longest` bytes starts."""
    start = 0
    while len(data) - start > longest:
        end = data.rfind(b"\n", start, start + longest + 1)
        if end < 0:
            return start
        start = end + 1
    return None
