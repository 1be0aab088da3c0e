"""Before a command runs: its outputs can be written, and none is an input or another output."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple
lazy from tempfile import NamedTemporaryFile

from recsys.core.errors import RecsysError
lazy from recsys.core.files import UNFINISHED
lazy from recsys.workspace.home import home

OUTPUTS = frozenset({"output", "model_output", "table", "rejects", "save_mapping"})
"""The parameters that name a file to write. Any other path is an input."""

_UPDATES = frozenset(
    {
        ("train", "start", "output"),
        ("tune", "recipe", "output"),
        ("tune", "settings", "output"),
        ("inspect", "mapping", "save_mapping"),
    }
)
"""A command, one of its inputs, and the output that is that input's next version."""

_STORES = ("datasets", "tables", "runs")


class NamedPath(NamedTuple):
    """A path, and the parameter that it was given to."""

    parameter: str
    path: Path


def named_paths(parameters: Iterable[Any], values: Mapping[str, Any]) -> Iterator[NamedPath]:
    """The values of the parameters that are paths, or text that the help calls a FILE."""
    for parameter in parameters:
        given = values.get(parameter.name)
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, Path) or (value and "FILE" in (parameter.metavar or "")):
                yield NamedPath(parameter.name, Path(value))


def check_outputs(command: str, paths: list[NamedPath]) -> None:
    outputs = [each for each in paths if each.parameter in OUTPUTS]
    for parameter, output in outputs:
        _check_writable(output)
        for name, source in paths:
            if name not in OUTPUTS and (command, name, parameter) not in _UPDATES:
                _check_apart(output, source, "which this command reads")
        for store in _STORES:
            _check_apart(output, home() / store, "which belongs to the workspace")
    for (_, first), (_, second) in combinations(outputs, 2):
        # Letter case is ignored, as on Windows and macOS.
        is_one_name = str(first.resolve()).casefold() == str(second.resolve()).casefold()
        if is_one_name or _identities([first]) & _identities([second]):
            raise RecsysError(
                f"Cannot write both {first} and {second}: they are one file. Give each its own."
            )


def _check_writable(output: Path) -> None:
    target = output.resolve()
    try:
        if not target.parent.is_dir():
            reason = f"the folder {target.parent} does not exist"
        elif target.is_symlink():
            reason = "its links go round in a circle"
        elif output.is_dir():
            reason = "it is a folder. Name a file"
        elif output.exists() and not os.access(output, os.W_OK):
            reason = "it is read-only"
        elif output.exists() and not output.is_file():  # A pipe or a device needs no draft.
            return
        else:  # With a name as long as its draft's.
            NamedTemporaryFile(
                dir=target.parent, prefix=UNFINISHED, suffix=f"-{target.name}"
            ).close()
            return
    except OSError as error:
        reason = str(error.strerror)
    raise RecsysError(f"Cannot write {output}: {reason}.")


def _check_apart(output: Path, source: Path, why: str) -> None:
    """A new file in an input folder is refused too: the next run would read it as data."""
    target = output.resolve()
    inside = (top / name for top, folders, files in source.walk() for name in folders + files)
    if _identities([target, *target.parents]) & _identities([source, *inside]):
        how, mend = (
            ("is in", "Write it elsewhere") if source.is_dir() else ("is", "Give it another name")
        )
        raise RecsysError(f"Cannot write {output}: it {how} {source}, {why}. {mend}.")


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What every link to a file and every spelling of its path share."""
    found = set()
    for path in paths:
        with suppress(OSError):  # What does not exist cannot be lost.
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found
