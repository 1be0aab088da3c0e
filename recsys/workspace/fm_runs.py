"""Factorization machines as runs."""

from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.fm.inputs.lazy_table import LazyTable, log_source, remembered
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.objectives.base import Objective, objective_named
from recsys.fm.settings import FmSettings
from recsys.ingest.receipt import mapping_of
from recsys.workspace.datasets import Dataset, Listing, open_dataset
from recsys.workspace.runs import Run, list_runs, record_run
from recsys.workspace.tables import TABLE, open_table

MODEL_FILE = "model.npz"


def open_data(data_id: str) -> EventLog | pa.Table:
    """A dataset's log, or a stored table."""
    return open_table(data_id) if data_id.startswith(TABLE) else open_dataset(data_id).log


def log_source_of(dataset: Dataset) -> LazyTable:
    """A dataset's events, with the reading that a model of them will remember."""
    source, receipts = log_source(dataset.log), dataset.listing.receipts
    if not receipts:
        return source
    return replace(source, reading=remembered(mapping_of(dataset.reading, receipts["log"])))


def objective_of(run: Run) -> Objective:
    return objective_named(run.settings["task"].get("objective"))


def find_run(data_id: str, settings: FmSettings) -> Run | None:
    return next((run for run in list_runs("fm", data_id) if settings_of(run) == settings), None)


def settings_of(run: Run) -> FmSettings | None:
    """With the defaults of settings that are newer than the run. None if they are damaged."""
    with suppress(RecsysError):
        return FmSettings.model_validate(run.settings)
    return None


def stored_model(data_id: str, settings: FmSettings) -> FmModel | None:
    """None for a damaged file too, which is made good by training again."""
    if run := find_run(data_id, settings):
        with suppress(RecsysError):
            return load_fm(run.file(MODEL_FILE))
    return None


def record_model(data: Listing, model: FmModel) -> None:
    report, files = model.report, {MODEL_FILE: model.save}
    record_run("fm", run_name(model), data, model.settings, report.metrics, report.curve, files)


def run_name(model: FmModel) -> str:
    used, epoch = model.report.training, model.report.epoch
    method = f"rate {used.learning_rate:g}" if used.learning_rate else used.optimiser
    name = f"{used.factors} factors, {method}, epoch {epoch:.3g}"
    return name if model.report.stopped_at is None else f"Stopped: {name}"


def command_for(data_id: str, settings_file: str = "fm.toml") -> str:
    """The command that trains the same model, byte for byte, from a run's settings."""
    source = data_id if data_id.startswith(TABLE) else f"dataset:{data_id}"
    return f"recsys fm train {source} --settings {settings_file} -o {MODEL_FILE}"
