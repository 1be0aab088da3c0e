"""The history of recent runs, and the runs that the user has saved."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import tomli_w

from recsys.core.errors import RecsysError
from recsys.core.files import NewerFormat, StoredFormat, damage_as, expect
from recsys.core.settings import Settings
from recsys.scoring.metrics import Hits
from recsys.scoring.settings import Goal
from recsys.workspace.home import discard, entries
from recsys.workspace.listings import Listing, is_deleted
from recsys.workspace.store import Store, lock

HISTORY_LENGTH = 30
"""How many unsaved runs of each kind are kept."""

RunKind = Literal["recipe", "fm", "tuning"]
HITS = StoredFormat("hits", version=2)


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

    def __post_init__(self) -> None:
        """Its id is a checksum too, and the only one that version 1 has."""
        expect(self.id == _RUNS.new_id([self.model, self.dataset, self.settings, self.metrics]))

    def file(self, name: str) -> Path:
        """One of the files that were recorded with the run."""
        return _RUNS.folder_of(self.id) / name

    def to_toml(self) -> str:
        return tomli_w.dumps(self.settings)


_RUNS = Store(StoredFormat("run", version=2), Run, "run.json")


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
        id=_RUNS.new_id([model, dataset.id, values, metrics]),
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

    def fill(path: Path) -> None:
        path.mkdir(exist_ok=True)
        for file_name, write in (files or {}).items():
            write(path / file_name)

    with lock:
        if is_deleted(dataset.id):
            raise RecsysError(f"{dataset.name} was deleted, so the run is not kept.")
        try:
            run = replace(_RUNS.read(run.id), created=run.created)
        except NewerFormat:
            raise
        except RecsysError:
            _RUNS.put(run, fill)
        else:
            fill(_RUNS.folder_of(run.id))  # Its files too, in case they are damaged.
            _RUNS.update(run)
        for old in [each for each in list_runs(model) if not each.is_saved][HISTORY_LENGTH:]:
            delete_run(old)
    return run


def list_runs(model: RunKind | None = None, dataset: str | None = None) -> list[Run]:
    """Newest first."""
    runs = [run for run in _RUNS.read_all().values() if isinstance(run, Run)]
    chosen = [run for run in runs if model in (None, run.model) and dataset in (None, run.dataset)]
    return sorted(chosen, key=lambda run: run.created, reverse=True)


def count_damaged_runs() -> int:
    """The runs that `list_runs` cannot read, with those of a newer release."""
    return sum(isinstance(run, RecsysError) for run in _RUNS.read_all().values())


def update_run(run: Run, **changes: Any) -> Run:
    """Name a run, or keep it for good with `is_saved=True`."""
    with lock:
        if not _RUNS.folder_of(run.id).exists():
            raise RecsysError("That run is no longer in the workspace.")
        run = replace(_RUNS.read(run.id), **changes)
        _RUNS.update(run)
    return run


def delete_run(run: Run) -> None:
    with lock:
        discard(_RUNS.folder_of(run.id))


def delete_runs_of(data_id: str) -> None:
    """Damaged ones too, as long as they still name the dataset or table."""
    with lock:
        for path in entries("runs"):
            with suppress(FileNotFoundError):
                if f'"dataset": "{data_id}"'.encode() in (path / "run.json").read_bytes():
                    discard(path)


def goal_of(run: Run) -> Goal:
    """Of a recipe's run. Release 0.1.0 had only the default."""
    return Goal.model_validate(run.metrics.get("goal", {}))


def save_hits(hits: Hits, path: Path) -> None:
    header = {"labels": hits.fingerprint.hex()} if hits.fingerprint else {}
    HITS.save(path, header, {"found": hits.found, "possible": hits.possible})


def read_hits(run: Run) -> Hits:
    """What a recipe's run found for each held-out session or user."""
    with damage_as(f"The run '{run.name}' is damaged. Delete it, and score its settings again."):
        (header, arrays), goal = HITS.load(run.file("hits.npz")), goal_of(run)
        labels = bytes.fromhex(header.get("labels", "")) or None
        hits = Hits(arrays["found"], arrays["possible"], goal, labels)
        for counts in (hits.found, hits.possible):
            expect(counts.dtype.kind in "if", counts.shape == (len(hits.found), len(goal.targets)))
        expect((hits.found >= 0).all(), (hits.found <= hits.possible * (1 + 1e-9)).all())
        expect(abs(hits.score - run.metrics["score"]) < 1e-9)
    return hits
