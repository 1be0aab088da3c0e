"""The explanations as DataFrames, for Python and the commands."""

from itertools import combinations

lazy import pandas as pd

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.fm.explanations.effects import (
    contributions,
    interaction_strengths,
    item_names,
    weights_table,
)
from recsys.fm.explanations.study import Method, study_features
from recsys.fm.inputs.tables import FmData
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.fitting import fit_parameters
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.settings import Reading


def fm_weights(model: FmModel) -> pd.DataFrame:
    """Each value's rows, its own `weight`, and its `effect` with interactions; strongest first.

    Args:
        model: From `train_fm` or `load_fm`.
    """
    frame: pd.DataFrame = weights_table(model).to_pandas()
    return frame


def fm_interactions(model: FmModel) -> pd.DataFrame:
    """How far each pair of fields moves the score beyond what they do alone; strongest first.

    Args:
        model: From `train_fm` or `load_fm`.
    """
    strengths, names = interaction_strengths(model), model.encoder.names
    pairs = [(names[a], names[b], strengths[a, b]) for a, b in combinations(range(len(names)), 2)]
    pairs.sort(key=lambda pair: -pair[2])
    return pd.DataFrame(pairs, columns=["field", "with", "strength"])


def explain_fm(
    model: FmModel,
    data: EventLog | TablesLike,
    row: int = 0,
    *,
    reading: Reading | None = None,
    products: TableLike | None = None,
    users: TableLike | None = None,
) -> pd.DataFrame:
    """One prediction's score, as the bias, weights and interactions that sum to it.

    Args:
        model: From `train_fm` or `load_fm`.
        data: An event log, a DataFrame, or the paths of files.
        row: The prediction's position among those of `predict`, from 0.
        reading: The settings in which a table differs from the training rows.
        products: A product table to join to a table: a DataFrame or a path.
        users: A user table to join to a table.
    """
    scored = model.rows_to_score(data, reading, products, users)
    if not len(at := (scored.places == row).nonzero()[0]):
        raise RecsysError(f"That row has no prediction. There are {scored.n_rows:,} rows.")
    columns = model.columns_of(scored.source.take(at))
    cells = {name: column.at(0) for name, column in columns.items()}
    parts = contributions(model, cells, item_names(model, cells))
    frame: pd.DataFrame = parts.to_pandas()
    return frame


def study_fm(
    data: FmData,
    settings: FmSettings = FmSettings(),
    method: Method = "leave out",
    progress: Progress = silent,
) -> pd.DataFrame:
    """What each column gives, by training a model for each and judging it on the test rows.

    Args:
        data: An event log, or a labelled table: a DataFrame or the paths of files.
        settings: The task, features and training.
        method: "leave out" drops one column at a time, and "add" takes them in order.
        progress: Is called with each step, and may raise to stop.
    """
    settings = FmSettings.model_validate(settings)
    examples = prepare(data, settings.task, settings.features, progress)
    rows = examples.training, examples.validation
    used = fit_parameters(examples.objective, *rows, settings.training, progress).training
    study = study_features(examples, used, method, progress=progress)
    frame: pd.DataFrame = study.to_pandas()
    return frame
