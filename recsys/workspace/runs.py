"""The history of recent runs, and the runs that the user has saved."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import tomli_w

from recsys.core.errors import RecsysError
from recsys.core.files import NewerFormat, atomic, damage_as, expect, load_arrays
from recsys.core.settings import Settings
from recsys.data.types import TARGETS
from recsys.scoring.metrics import Hits
from recsys.workspace.home import discard, entries, folder
from recsys.workspace.listings import Listing, is_deleted, lock, read_document, write_document

HISTORY_LENGTH = 30
"""How many unsaved runs of each kind are kept."""

RunKind = Literal["recipe", "fm", "tuning"]
_KIND = "run"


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
    run = Run(
        id=_id_of(model, dataset.id, values, metrics),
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
    with lock:
        if is_deleted(dataset.id):
            raise RecsysError(f"{dataset.name} was deleted, so the run is not kept.")
        path, files = folder("runs") / run.id, files or {}
        try:
            run = replace(_read(path), created=run.created)
        except NewerFormat:
            raise
        except RecsysError:
            discard(path)
            with atomic(path) as draft:
                draft.mkdir()
                _write(run, draft, files)
        else:
            _write(run, path, files)  # Its files too, in case they are damaged.
        for old in [each for each in list_runs(model) if not each.is_saved][HISTORY_LENGTH:]:
            delete_run(old)
    return run


def list_runs(model: RunKind | None = None, dataset: str | None = None) -> list[Run]:
    """Newest first."""
    runs = [run for run in _stored() if run]
    chosen = [run for run in runs if model in (None, run.model) and dataset in (None, run.dataset)]
    return sorted(chosen, key=lambda run: run.created, reverse=True)


def count_damaged_runs() -> int:
    """The runs that `list_runs` cannot read, with those of a newer release."""
    return _stored().count(None)


def update_run(run: Run, **changes: Any) -> Run:
    """Name a run, or keep it for good with `is_saved=True`."""
    with lock:
        path = folder("runs") / run.id
        if not path.exists():
            raise RecsysError("That run is no longer in the workspace.")
        run = replace(_read(path), **changes)
        _write(run, path, {})
    return run


def delete_run(run: Run) -> None:
    with lock:
        discard(folder("runs") / run.id)


def delete_runs_of(data_id: str) -> None:
    """Damaged ones too, as long as they still name the dataset or table."""
    with lock:
        for path in entries("runs"):
            with suppress(FileNotFoundError):
                if f'"dataset": "{data_id}"'.encode() in (path / "run.json").read_bytes():
                    discard(path)


def read_hits(run: Run) -> Hits:
    """What a recipe's run found in each held-out session."""
    with damage_as(f"The run '{run.name}' is damaged. Delete it, and score its settings again."):
        hits = Hits(**load_arrays(run.file("hits.npz"), "hits")[1])
        for counts in (hits.found, hits.possible):
            expect(counts.dtype.kind == "i", counts.shape == (len(hits.found), len(TARGETS)))
        expect((hits.found >= 0).all(), (hits.found <= hits.possible).all())
        expect(abs(hits.score - run.metrics["score"]) < 1e-9)
    return hits


def _id_of(model: str, data_id: str, settings: object, metrics: object) -> str:
    identity = json.dumps([model, data_id, settings, metrics], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def _stored() -> list[Run | None]:
    """None stands for an unreadable run, which must not hide the others."""
    runs: list[Run | None] = []
    for path in entries("runs"):
        try:
            runs.append(_read(path))
        except RecsysError:
            if (path / "run.json").exists():
                runs.append(None)
    return runs


def _read(path: Path) -> Run:
    with damage_as("That run is damaged."):
        run = read_document(path, _KIND, Run)
        expect(path.name == run.id == _id_of(run.model, run.dataset, run.settings, run.metrics))
        datetime.fromisoformat(run.created)
    return run


def _write(run: Run, path: Path, files: Mapping[str, Callable[[Path], None]]) -> None:
    for name, write in files.items():
        write(path / name)
    write_document(path, _KIND, run)
