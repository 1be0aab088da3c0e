"""The workspace: the folder that holds a user's datasets and runs."""

import os
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from recsys.errors import RecsysError
from recsys.files import UNFINISHED, remove

SCRATCH = "scratch"
_SCRATCH_SECONDS = 24 * 3600
_SCRATCH_BYTES = 10**10


def home() -> Path:
    return Path(os.environ.get("RECSYS_HOME") or platformdirs.user_data_dir("recsys-explorer"))


def folder(name: str) -> Path:
    """A part of the workspace, made if need be."""
    path = home() / name
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecsysError(
            f"Cannot use the workspace {home()}: {error.strerror}. Set RECSYS_HOME elsewhere."
        ) from None
    return path


def data_folder() -> Path:
    """The only folder from which the app opens files on the server."""
    return Path(os.environ.get("RECSYS_DATA") or "data").resolve()


def size_of(path: Path) -> int:
    size = 0
    for file in [path, *path.rglob("*")]:
        with suppress(OSError):  # Another browser may be deleting it.
            size += file.stat().st_size if file.is_file() else 0
    return size


def discard(path: Path) -> None:
    """Remove a folder so that it is never seen half gone."""
    doomed = path.with_name(f"{UNFINISHED}{time.time_ns()}-{path.name}")
    with suppress(FileNotFoundError):
        path.rename(doomed)
    remove(doomed)


def tidy() -> None:
    """Remove what a killed process left, and scratch files that are old or over their budget."""
    scratch = set(folder(SCRATCH).iterdir())
    ages = {}
    for path in scratch | set(home().glob(f"*/{UNFINISHED}*")):
        with suppress(OSError):
            ages[path] = time.time() - path.stat().st_mtime
    kept = 0
    for path in sorted(ages, key=ages.__getitem__):
        is_over_budget = kept > _SCRATCH_BYTES and path in scratch
        kept += size_of(path)
        if ages[path] > _SCRATCH_SECONDS or is_over_budget:
            remove(path)
