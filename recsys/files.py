"""Files that are whole or absent, and that say which format they are in."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from recsys.arrays import Array
from recsys.errors import RecsysError

FORMAT_VERSION = 1
UNFINISHED = ".unfinished-"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder. It becomes `target` once it is whole."""
    draft = target.with_name(f"{UNFINISHED}{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file)
        draft.replace(target)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise RecsysError(f"Cannot write {target}: {reason}.") from error
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """A small UTF-8 file, such as a recipe."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RecsysError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RecsysError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def stamp(kind: str, content: Mapping[str, Any]) -> str:
    """JSON that names its kind and format version."""
    return json.dumps({"kind": kind, "format": FORMAT_VERSION, **content}, ensure_ascii=False)


def unstamp(kind: str, text: str, source: Path) -> dict[str, Any]:
    """The content that `stamp` wrote."""
    try:
        content = dict(json.loads(text))
        is_kind, is_newer = content.pop("kind") == kind, content.pop("format") > FORMAT_VERSION
    except ValueError, TypeError, KeyError:
        is_kind = is_newer = False
    if not is_kind:
        raise RecsysError(f"{source.name} is not a saved {kind}, or it is damaged.")
    if is_newer:
        raise RecsysError(f"{source.name} was saved by a newer release. Upgrade to open it.")
    return content


def save_arrays(
    path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write an npz file of plain arrays and a JSON header."""
    content: dict[str, Any] = {"header": np.frombuffer(stamp(kind, header).encode(), np.uint8)}
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **content, **arrays)


def load_arrays(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read what `save_arrays` wrote. No code in the file is ever run."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        return unstamp(kind, arrays.pop("header").tobytes().decode(), path), arrays
    except OSError as error:
        raise RecsysError(f"Cannot read {path}: {error.strerror}.") from None
    except BadZipFile, ValueError, KeyError, EOFError:
        raise RecsysError(f"{path.name} is not a saved {kind}, or it is damaged.") from None
