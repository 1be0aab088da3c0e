"""The commands that use a saved factorization machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import AsJson, Output, note, progress_bar, report, shared
from recsys.ingest.settings import Reading
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.fm.explanations.effects import factors_table
lazy from recsys.fm.explanations.frames import explain_fm, fm_interactions, fm_weights
lazy from recsys.fm.features.libfm import write_libfm
lazy from recsys.fm.inputs.options import refuse_idle_settings
lazy from recsys.fm.loading import load_fm
lazy from recsys.fm.model import FmModel
lazy from recsys.workspace.tables import TABLE, open_table

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `recsys fm train`.")]
TableFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write the whole table to this file.")
]

_PRINTED_ROWS = 20


@shared(source=inputs)
def predict(model_file: ModelFile, source: Inputs, output: Output, as_json: AsJson = False) -> None:
    """Write each row of a table, in order, with a column `probability` or `prediction`.

    The files are read as the model's were, but for the options that are given.
    """
    format_of(output, FORMATS)
    model, (data, options) = _loaded(model_file), _rows(source)
    with progress_bar() as progress:
        prediction = model.predict(data, progress, **options)
    write_table(prediction.table, output)
    note(*prediction.scored.notes)
    report({"rows": len(prediction.scored.shown), **prediction.gap_counts}, as_json)


@shared(source=inputs)
def score(model_file: ModelFile, source: Inputs, as_json: AsJson = False) -> None:
    """Measure a model on labelled rows that it has not seen, such as next week's."""
    model, (data, options) = _loaded(model_file), _rows(source)
    with progress_bar() as progress:
        judgement = model.evaluate(data, progress, **options)
    report(judgement.summary, as_json)


@shared(source=inputs)
def explain(
    model_file: ModelFile,
    source: Inputs,
    row: Annotated[int, typer.Option(min=1, help="Which row, counted from 1.")] = 1,
    output: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Break one row's score into the parts that sum to it."""
    model, (data, options) = _loaded(model_file), _rows(source)
    parts = explain_fm(model, data, row - 1, **options)
    total, objective = parts["contribution"].to_numpy().sum(), model.objective
    whole = {objective.column: float(objective.link(total)), "score": float(total)}
    show_table("parts", parts, output, as_json, whole)


def weights(
    model_file: ModelFile,
    pairs: Annotated[
        bool, typer.Option("--interactions", help="Give each pair of fields instead.")
    ] = False,
    output: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Give the values with the strongest weights."""
    table = (fm_interactions if pairs else fm_weights)(_loaded(model_file))
    show_table("interactions" if pairs else "weights", table, output, as_json)


def factors(model_file: ModelFile, output: Output) -> None:
    """Write each feature's weight and factors."""
    write_table(factors_table(_loaded(model_file)), output)


@shared(source=inputs)
def encode(model_file: ModelFile, source: Inputs, output: Output) -> None:
    """Write rows as libFM and libsvm text. An index is a row of `fm factors`, from 0."""
    model, (data, options) = _loaded(model_file), _rows(source)
    write_libfm(model.encoded(data, **options), output)


COMMANDS: tuple[Callable[..., None], ...] = (predict, score, explain, weights, factors, encode)


def show_table(
    name: str,
    table: pd.DataFrame,
    output: Path | None,
    as_json: bool,
    above: dict[str, Any] | None = None,
) -> None:
    """Write it whole, or else print it: as JSON whole, and as text its first rows."""
    content = above or {}
    if output:
        write_table(table, output)
        return report(content | {"rows": len(table)}, as_json)
    shown = table if as_json else table[:_PRINTED_ROWS]
    report(content | {name: shown.to_dict("records")}, as_json)
    if len(shown) < len(table):
        note(f"These are the first {len(shown)} of {len(table):,} rows. -o FILE writes them all.")
    return None


def is_stored(source: Inputs) -> bool:
    return len(source.files) == 1 and source.files[0].startswith(TABLE)


def table_of(source: Inputs) -> Any:
    """The files of a table, or the stored one that was named."""
    if not is_stored(source):
        return source.files
    options = ("encoding", "encodings", "header")
    refuse_idle_settings(
        source.reading, options, "is for files, and a stored table has been read already."
    )
    return open_table(source.files[0])


def given_reading(source: Inputs) -> Reading:
    """The reading with only what the user said set, which may be a default such as UTC."""
    said = {n: v for n, v in source.reading if n in source.given or v != Reading().at(n)}
    return Reading(**said)


def _rows(source: Inputs) -> tuple[Any, dict[str, Any]]:
    """What a model is to read, and how."""
    if dataset := source.dataset():
        return dataset.log, {}
    joins = {"products": source.products, "users": source.users}
    return table_of(source), {"reading": given_reading(source), **joins}


def _loaded(path: Path) -> FmModel:
    model = load_fm(path)
    if epoch := model.report.stopped_at:
        note(f"This model's training was stopped at epoch {epoch:.4g}.")
    return model
