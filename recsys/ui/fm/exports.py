"""Take the model, its predictions and its factors away, or load one that was saved."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import streamlit as st

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress
from recsys.data.log import EventLog
from recsys.fm.explanations.effects import factors_table
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.report import Judgement
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup, plain
from recsys.ui.common.work import computed
from recsys.ui.fm import results
from recsys.ui.fm.state import PageData
from recsys.ui.fm.uploads import uploaded, uploaded_table
from recsys.workspace.fm_runs import MODEL_FILE, command_for
from recsys.workspace.home import SCRATCH, folder

_SHOWN_ROWS = 100
_SHARE = st.column_config.NumberColumn(format="percent", step=0.0001)


def save(data: PageData, model: FmModel) -> None:
    st.subheader("The model")
    st.write("The file holds the encoder too, and works with `recsys fm predict`.")
    with st.container(horizontal=True):
        button = partial(st.download_button, on_click="ignore", icon=":material/download:")
        button("Model", partial(_bytes_of, model), MODEL_FILE, type="primary")
        button("Settings", data.settings.to_toml(), "fm.toml")
    st.write("With the settings, this command trains the same model, byte for byte:")
    st.code(command_for(data.listing.id), "bash")
    st.subheader("Weights and factors")
    st.write(markup(t"One row for each of the {model.encoder.n_features:,} features."))
    download_table("factors", partial(factors_table, model), model.encoder.n_features)


def predictions(data: PageData, current: Callable[[], FmModel]) -> None:
    """Score the page's data or another table, with the page's model or a saved one."""
    left, right = st.columns(2)
    with left:
        saved = uploaded("A saved model, instead of this one", "fm model", load_fm)
    with right:
        other = uploaded_table("A table to score, instead of this data", "fm rows")
    model = saved.content if saved else current()
    rows: EventLog | pa.Table = other.content if other else data.rows
    inputs = (saved.id if saved else data.key, other.id if other else data.listing.id)
    prediction = computed("fm predictions", inputs, partial(model.predict, rows))

    notes = [
        f"Scored {len(prediction.scored.places):,} rows.",
        f"On held-out rows, the model had {model.report.headline}.",
        *prediction.scored.notes,
    ]
    if not (saved or other):
        notes.append("They include the rows that it was trained on.")
    if epoch := model.report.stopped_at:
        notes.append(f"Its training was stopped at epoch {epoch:.4g}.")
    for kind, counts in prediction.gap_counts.items():
        if counts:
            notes.append(
                f"{kind.title()} values: {', '.join(f'{n} {c:,}' for n, c in counts.items())}."
            )
    st.write(plain(" ".join(notes)))
    shown = prediction.head(_SHOWN_ROWS)
    is_share = model.objective.prediction_format.endswith("%")
    own = [prediction.column, *prediction.intervals]
    columns = dict.fromkeys(own, _SHARE) if is_share else {}
    order = [*own, *shown.column_names[: -len(own)]]
    st.dataframe(shown, height=248, column_order=order, column_config=columns)
    download_table("predictions", lambda: prediction.table, len(prediction.scored.shown))
    if other and (judgement := computed("fm score", inputs, partial(_judgement, model, rows))):
        st.subheader("Against this table's labels")
        results.headline(judgement)
        results.charts(judgement)


def _judgement(model: FmModel, rows: pa.Table, progress: Progress) -> Judgement | None:
    """None for rows that have no labels to judge by."""
    try:
        return model.evaluate(rows, progress)
    except Cancelled:
        raise
    except RecsysError:
        return None


def _bytes_of(model: FmModel) -> bytes:
    with TemporaryDirectory(dir=folder(SCRATCH)) as scratch:
        model.save(path := Path(scratch) / MODEL_FILE)
        return path.read_bytes()
