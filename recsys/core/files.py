"""Files that are whole or absent, that say which format they are in, and that show damage."""

import errno
import json
import os
import shutil
import stat
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED

import numpy as np

from recsys.core.arrays import Array
from recsys.core.errors import RecsysError

UNFINISHED = ".unfinished-"

_NO_FAULT_OF_THE_FILE = (errno.EACCES, errno.EMFILE, errno.ENOMEM)


class NewerFormat(RecsysError):
    """The file may be sound, so it must not be replaced as a damaged one is."""


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder. It becomes `target` once it is whole.

    A file that is replaced keeps its permissions, and a link to it stays a link.
    """
    with writing(target):
        old = None
        with suppress(FileNotFoundError):
            old = target.stat()
        if old and not (target.is_file() or target.is_dir()):
            yield target  # A device or a pipe must not be replaced.
            return
        real, is_replaced = target.resolve(), target.is_file()
        draft = unfinished(real.with_name(target.name))
        try:
            if is_replaced:
                draft.touch(0o600, exist_ok=False)
            yield draft
            for path in [*draft.rglob("*"), draft]:
                _sync(path)
            if old and is_replaced:
                _inherit(draft, old)
            draft.replace(real)
            _sync(real.parent)
        finally:
            remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Name the target in the error of a full disk or a forbidden folder."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise RecsysError(f"Cannot write {target}: {reason}.") from error


def unfinished(target: Path) -> Path:
    """A new name beside the target's, which marks what bears it as ours to remove."""
    return target.with_name(f"{UNFINISHED}{uuid.uuid4().hex[:8]}-{target.name[-56:]}")


def remove(path: Path) -> None:
    """Of a link, only the link goes."""
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists(follow_symlinks=False):
        path.unlink(missing_ok=True)


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise RecsysError(f"Give the path of a file, not a value of type {type(path).__name__}.")
    return Path(path)


def read_text(path: Path) -> str:
    """A small UTF-8 file, such as a recipe."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RecsysError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RecsysError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def damage_as(message: str) -> Iterator[None]:
    """Read a stored file in this block. Junk can make a parser raise any error at all."""
    try:
        yield
    except NewerFormat:
        raise
    except MemoryError:
        raise RecsysError(f"A stored file needs more memory than is free, or: {message}") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_FAULT_OF_THE_FILE:
            name = error.filename or "a stored file"
            raise RecsysError(f"Cannot read {name}: {error.strerror}.") from None
        raise RecsysError(message) from error


def expect(*conditions: object) -> None:
    """State what a sound file holds, inside `damage_as`."""
    if not all(conditions):
        raise ValueError(f"Condition {[bool(each) for each in conditions].index(False)} fails.")


def is_within(array: Array, low: float, high: float) -> bool:
    """Whether every value is at least `low` and below `high`. NaN is not."""
    return not array.size or bool(array.min() >= low and array.max() < high)


def expect_array(
    array: Array, kind: type, shape: list[int | None], low: float = -1e30, high: float = 1e30
) -> None:
    """A length of None may be any."""
    expect(array.dtype == kind, array.flags.c_contiguous, is_within(array, low, high))
    expect(*(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)))


def expect_offsets(offsets: Array, n_runs: int, total: int) -> None:
    expect_array(offsets, np.int64, [n_runs + 1], 0, total + 1)
    expect(offsets[0] == 0, offsets[-1] == total, (np.diff(offsets) >= 0).all())


type Migration = Callable[[dict[str, Any], dict[str, Any]], None]
"""Changes a stored header, and the arrays that came with it, to those of the next version."""


@dataclass(frozen=True)
class StoredFormat:
    """A kind of stored file: a JSON header with a checksum, alone or in an npz file of arrays.

    To change what a kind holds, raise its version and add the migration from the one before.
    Version 1 of every kind has no checksums.
    """

    kind: str
    version: int
    migrations: Mapping[int, Migration] = frozendict()  # By the version that each starts from.

    def write(self, path: Path, header: Mapping[str, Any]) -> None:
        write_text(path, self._stamped(header))

    def read(self, path: Path, arrays: dict[str, Any] | None = None) -> dict[str, Any]:
        """What `write` wrote, in today's version. Any `arrays` from beside it are migrated too."""
        text = read_text(path)
        with self._reading(path):
            return self._migrated(*self._unstamped(text, path), arrays or {})

    def save(self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        text = self._stamped({**header, "arrays_crc": _arrays_crc(arrays)})
        content: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)}
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **content, **arrays)

    def load(self, path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
        """What `save` wrote, in today's version. No code in the file is ever run."""
        try:
            size = path.stat().st_size
        except OSError as error:
            raise RecsysError(f"Cannot read {path}: {error.strerror}.") from None
        with self._reading(path), path.open("rb") as file:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            members = archive.zip.infolist() if archive.zip else []
            # So that a small file cannot unpack to fill the memory.
            expect(sum(member.file_size for member in members) <= size)
            expect(*(member.compress_type == ZIP_STORED for member in members))
            arrays = dict(archive)
            expect(*(array.itemsize for array in arrays.values()))
            version, header = self._unstamped(arrays.pop("header").tobytes().decode(), path)
            expect(version == 1 or header.pop("arrays_crc") == _arrays_crc(arrays))
            return self._migrated(version, header, arrays), arrays

    def _reading(self, path: Path) -> AbstractContextManager[None]:
        return damage_as(f"{path.name} is not a saved {self.kind}, or it is damaged.")

    def _stamped(self, header: Mapping[str, Any]) -> str:
        document = {"kind": self.kind, "format": self.version, **header}
        return json.dumps(document | {"crc": _crc(document)}, ensure_ascii=False)

    def _unstamped(self, text: str, path: Path) -> tuple[int, dict[str, Any]]:
        header = dict(json.loads(text))
        expect(header["kind"] == self.kind)
        if header["format"] > self.version:
            raise NewerFormat(f"{path.name} was saved by a newer release. Upgrade to open it.")
        if "crc" in header or header["format"] != 1:
            expect(header.pop("crc") == _crc(header))
        del header["kind"]
        return header.pop("format"), header

    def _migrated(
        self, version: int, header: dict[str, Any], arrays: dict[str, Any]
    ) -> dict[str, Any]:
        for start, migrate in sorted(self.migrations.items()):
            if start >= version:
                migrate(header, arrays)
        return header


def _crc(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _arrays_crc(arrays: Mapping[str, Array]) -> int:
    return _crc(
        [
            (name, array.dtype.str, array.shape, zlib.crc32(np.ravel(array).data))
            for name, array in sorted((name, np.asarray(each)) for name, each in arrays.items())
        ]
    )


def _sync(path: Path) -> None:
    if path.is_dir():
        with suppress(OSError):  # Windows and some file systems cannot sync a folder.
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
    else:
        with path.open("rb+") as file:
            os.fsync(file)


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Give a draft the group and the mode of the file that it replaces."""
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Those rights were another group's.
    with suppress(PermissionError):  # FAT has no modes.
        draft.chmod(mode)
