"""The history of recent runs, and the runs that the user has saved."""

import hashlib
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import tomli_w

from recsys.errors import RecsysError
from recsys.files import atomic, read_text, stamp, unstamp
from recsys.settings import Settings
from recsys.workspace.datasets import Listing
from recsys.workspace.home import discard, folder

HISTORY_LENGTH = 30
"""How many unsaved runs of each kind are kept."""

RunKind = Literal["recipe", "fm"]
_KIND = "run"
_lock = threading.RLock()


@dataclass(frozen=True)
class Run:
    id: str
    model: RunKind
    name: str
    is_saved: bool
    created: str
    dataset: str
    dataset_name: str
    settings: dict[str, Any]
    metrics: dict[str, Any]
    curve: list[dict[str, Any]]

    def file(self, name: str) -> Path:
        """One of the files that were recorded with the run."""
        return folder("runs") / self.id / name

    def to_toml(self) -> str:
        return tomli_w.dumps(self.settings)


def record_run(
    model: RunKind,
    name: str,
    dataset: Listing,
    settings: Settings,
    metrics: Mapping[str, Any],
    curve: Sequence[Mapping[str, Any]] = (),
    files: Mapping[str, Callable[[Path], None]] | None = None,
) -> Run:
    """Add a run to the history, or bring an equal one to its front. `files` are name: writer."""
    values = settings.model_dump(mode="json", exclude_none=True)
    identity = json.dumps([model, dataset.id, values, metrics], sort_keys=True)
    run = Run(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        model=model,
        name=name,
        is_saved=False,
        created=datetime.now(UTC).isoformat(),
        dataset=dataset.id,
        dataset_name=dataset.name,
        settings=values,
        metrics=dict(metrics),
        curve=[dict(point) for point in curve],
    )
    with _lock:
        if run.file("run.json").exists():
            return update_run(run, created=run.created)
        with atomic(folder("runs") / run.id) as draft:
            draft.mkdir()
            (draft / "run.json").write_text(stamp(_KIND, vars(run)), encoding="utf-8")
            for file_name, write in (files or {}).items():
                write(draft / file_name)
        for old in [each for each in list_runs(model) if not each.is_saved][HISTORY_LENGTH:]:
            delete_run(old)
    return run


def list_runs(model: RunKind | None = None, dataset: str | None = None) -> list[Run]:
    """Newest first."""
    runs = []
    for path in folder("runs").glob("[!.]*/run.json"):
        with suppress(RecsysError):  # One damaged or newer run must not hide the others.
            runs.append(_read(path))
    chosen = [run for run in runs if model in (None, run.model) and dataset in (None, run.dataset)]
    return sorted(chosen, key=lambda run: run.created, reverse=True)


def update_run(run: Run, **changes: Any) -> Run:
    """Name a run, or keep it for good with `is_saved=True`."""
    with _lock:
        if not run.file("run.json").exists():
            raise RecsysError("That run is no longer in the workspace.")
        run = replace(_read(run.file("run.json")), **changes)
        with atomic(run.file("run.json")) as draft:
            draft.write_text(stamp(_KIND, vars(run)), encoding="utf-8")
    return run


def delete_run(run: Run) -> None:
    with _lock:
        discard(folder("runs") / run.id)


def _read(path: Path) -> Run:
    return Run(**unstamp(_KIND, read_text(path), path))
