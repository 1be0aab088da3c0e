"""The workspace: the folder that holds a user's datasets and runs."""

import os
import re
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
lazy from filelock import FileLock

from recsys.core.errors import RecsysError
from recsys.core.files import UNFINISHED, remove, unfinished, writing

SCRATCH = "scratch/recsys-explorer"
"""Everything in it is ours to remove. A folder called just "scratch" may well be the user's."""

ID = "[0-9a-f]{12}"
"""The pattern of the names of stored datasets, tables and runs."""

_STORES = ("datasets", "tables", "runs")
_SCRATCH_SECONDS = 24 * 3600
_SCRATCH_BYTES = 10**10


class ScratchFile:
    """A file made from a dataset or table. It goes with that, or once nothing refers to it."""

    def __init__(self, name: str, data_id: str) -> None:
        self.path = folder(f"{SCRATCH}/{uuid.uuid4().hex}") / name
        weakref.finalize(self, remove, self.path.parent)
        tie(self.path.parent, data_id)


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


@contextmanager
def exclusive() -> Iterator[None]:
    """Wait for any other program or thread that adds to a dataset. A killed one holds no lock."""
    with ExitStack() as held:
        with writing(path := folder("datasets") / ".lock"):
            held.enter_context(FileLock(path, is_singleton=True))
        yield


def data_folder() -> Path:
    """The only folder from which the app opens files on the server."""
    return Path(os.environ.get("RECSYS_DATA") or "data").resolve()


def size_of(path: Path) -> int:
    size = 0
    for file in [path, *path.rglob("*")]:
        with suppress(OSError):  # Another browser may be deleting it.
            size += file.stat().st_size if file.is_file() else 0
    return size


def workspace_size() -> int:
    """Without whatever else the user keeps in the folder."""
    stored = [path for store in _STORES for path in entries(store)]
    return sum(map(size_of, [*stored, *_scratch()]))


def entries(store: str) -> list[Path]:
    """The folders of the stored datasets, tables or runs."""
    return [path for path in folder(store).glob("*/") if re.fullmatch(ID, path.name)]


def tie(scratch: Path, data_id: str) -> None:
    """Have a scratch folder removed when that dataset or table is deleted."""
    with writing(scratch), suppress(FileNotFoundError):
        (scratch / _tie_name(data_id)).touch()


def tied_to(data_id: str) -> list[Path]:
    return [mark.parent for mark in folder(SCRATCH).glob(f"*/{_tie_name(data_id)}")]


def discard(path: Path) -> None:
    """Remove a folder so that it is never seen half gone."""
    doomed = unfinished(path)
    with writing(path), suppress(FileNotFoundError):
        path.rename(doomed)
    remove(doomed)


def tidy() -> None:
    """Remove what a killed process left, and scratch files that are old or over their budget."""
    scratch, ages = set(_scratch()), {}
    for path in scratch | set(_leftovers()):
        with suppress(OSError):
            ages[path] = time.time() - path.lstat().st_mtime
    kept = 0
    for path in sorted(ages, key=ages.__getitem__):
        is_over_budget = kept > _SCRATCH_BYTES and path in scratch
        kept += size_of(path)
        if ages[path] > _SCRATCH_SECONDS or is_over_budget:
            remove(path)


def _scratch() -> list[Path]:
    """Release 0.1.0 kept its uploads one folder up, where only their layout marks them as ours."""
    earlier = [path.parent for path in folder(SCRATCH).parent.glob("draft-*/choices.toml")]
    drafts = [path for path in earlier if re.fullmatch(f"draft-{ID}", path.name)]
    return [*folder(SCRATCH).iterdir(), *drafts]


def _leftovers() -> list[Path]:
    places = [place for store in _STORES for place in (folder(store), *entries(store))]
    found = [path for place in places for path in place.glob(f"{UNFINISHED}*")]
    return [path for path in found if re.match("[0-9a-f]{8}", path.name.removeprefix(UNFINISHED))]


def _tie_name(data_id: str) -> str:
    return f".for-{data_id.replace(':', '-')}"
