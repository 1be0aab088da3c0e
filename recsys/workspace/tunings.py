"""Tunings as runs: stored from the first trial on, so that nothing can take the result away."""

import uuid
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from recsys.core.errors import RecsysError
from recsys.core.files import StoredFormat, write_text
from recsys.experiments.tuned import Tuned
from recsys.fm.settings import FmSettings
from recsys.recommend.settings import Recipe
from recsys.workspace.datasets import Listing
from recsys.workspace.runs import Run, list_runs, record_run

_FORMAT = StoredFormat("tuning", version=2)
_RESULT, _CANDIDATE = "tuning.json", "candidate.toml"


class TuningRecord:
    """The run of one search, whose settings are the start's. `keep` brings its files up to date.

    A workspace that cannot be written must not end the search, so its `error` is only noted.
    """

    def __init__(self, data: Listing) -> None:
        self.tuned: Tuned[Any]
        self.run: Run | None = None
        self.error: RecsysError | None = None
        self._data = data

    def keep(self, tuned: Tuned[Any]) -> None:
        self.tuned, self.error = tuned, None
        try:
            self._store(tuned)
        except RecsysError as error:
            self.error = error

    def _store(self, tuned: Tuned[Any]) -> None:
        files = {
            _RESULT: partial(_write_result, tuned),
            _CANDIDATE: partial(write_text, text=tuned.candidate.to_toml()),
        }
        if self.run:
            for file_name, write in files.items():
                write(self.run.file(file_name))
            return
        is_recipe = isinstance(tuned.start, Recipe)
        name = f"Tuning of {tuned.start.name if is_recipe else 'the FM'}"
        # Equal searches begin alike, yet each is a run of its own.
        about = {"of": "recipe" if is_recipe else "fm", "search": uuid.uuid4().hex}
        self.run = record_run("tuning", name, self._data, tuned.start, about, files=files)


def candidate_file(run: Run) -> Path:
    """The best trial's settings, for the command line."""
    return run.file(_CANDIDATE)


def tuned_of(run: Run) -> Tuned[Any]:
    result = _FORMAT.read(run.file(_RESULT))
    try:
        return _reader(run.metrics["of"]).validate_python(result)
    except KeyError, ValidationError:
        raise RecsysError(f"The run '{run.name}' is damaged. Tune again, or delete it.") from None


def latest_tuning(data_id: str, wanted: str) -> Run | None:
    return next((r for r in list_runs("tuning", data_id) if r.metrics.get("of") == wanted), None)


def _write_result(tuned: Tuned[Any], path: Path) -> None:
    result = asdict(tuned)
    for name in ("start", "candidate", "goal"):
        result[name] = result[name] and result[name].model_dump(mode="json")
    _FORMAT.write(path, result)


@cache
def _reader(of: str) -> TypeAdapter[Tuned[Any]]:
    return TypeAdapter({"recipe": Tuned[Recipe], "fm": Tuned[FmSettings]}[of])
