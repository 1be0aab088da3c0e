"""Score rows, show the highest, and explain any one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.arrays import Ints
from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress
from recsys.data.log import EventLog
from recsys.fm.inputs.lazy_table import ITEM
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.predictions import Prediction
from recsys.fm.report import Judgement
from recsys.ui.common import links
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import plain
from recsys.ui.common.widgets import held
from recsys.ui.common.work import computed
from recsys.ui.fm import quality
from recsys.ui.fm.controls import offer_negatives
from recsys.ui.fm.explaining import in_words, waterfall
from recsys.ui.fm.state import PageData
from recsys.ui.fm.uploads import uploaded, uploaded_table
from recsys.ui.lists.ranked import Named, Place, ranked_list

_LISTED, _NAMING_FIELDS = 8, 2

type _Row = dict[str, str | None]


def predictions(data: PageData, current: Callable[[], FmModel], buttons: DeltaGenerator) -> None:
    """Score the page's data or another table, with the page's model or a saved one."""
    about = "Score a table of your own, or use a saved model."
    with buttons.popover("Upload", help=about, icon=":material/upload:"), st.container(width=560):
        saved = uploaded("A saved model, instead of this one", "fm model", load_fm)
        other = uploaded_table("A table to score, instead of this data", "fm rows")
    if data.lacks_negatives and not saved:
        offer_negatives()
        return
    model = saved.content if saved else current()
    rows: EventLog | pa.Table = other.content if other else data.rows
    inputs = (saved.id if saved else data.key, other.id if other else data.listing.id)
    prediction = computed("fm predictions", inputs, partial(model.predict, rows))
    places = prediction.scored.places
    best = computed("fm highest", inputs, partial(_highest, prediction))

    def rows_at(positions: Ints) -> list[_Row]:
        key = (inputs, *positions.tolist())
        return computed(
            f"fm {len(positions)} rows", key, partial(_rows, model, prediction, positions)
        )

    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.subheader(
            "The highest predictions", help="Equal ones are listed once; choose one to see why."
        )
        listed = zip(places[best].tolist(), rows_at(best), strict=True)
        ranked_list(
            "Predictions",
            [_place(data, model, prediction, *each) for each in listed],
            opens=lambda number: links.put(fm_row=number),
            height=380,
        )
        download_table("predictions", lambda: prediction.table, len(prediction.scored.shown))
    with right:
        number = _row_number(len(prediction.values), int(places[best[0]]) + 1)
        if len(found := np.flatnonzero(places == number - 1)):
            waterfall(data, model, row := rows_at(found)[0])
            st.caption(
                plain(
                    " · ".join(
                        f"{name}: {in_words(data, name, cell or '(missing)')}"
                        for name, cell in row.items()
                    )
                )
            )
        else:
            st.info("That row has no prediction: it was filtered out, or the question skips it.")
    st.caption(plain(_notes(model, prediction, is_own=not (saved or other))))
    if other and (judgement := computed("fm score", inputs, partial(_judgement, model, rows))):
        st.subheader("Against this table's labels")
        with st.container(horizontal=True):
            quality.figures(judgement)
        quality.charts(judgement)


def _highest(prediction: Prediction, _: Progress) -> Ints:
    """Positions among the scored rows. Of rows with one prediction, only the first counts."""
    firsts = np.unique(prediction.values[prediction.scored.places], return_index=True)[1]
    return firsts[::-1][:_LISTED].copy()


def _row_number(size: int, default: int) -> int:
    text = links.get("fm_row")
    number = int(text) if text.isdecimal() and len(text) < 12 and 0 < int(text) <= size else default
    state = held("fm row", number, lambda new: links.put(fm_row=str(new)))
    about = f"Which of the {size:,} rows to explain, counted from 1."
    return int(st.number_input("Explain row", 1, size, help=about, width=170, **state))


def _rows(model: FmModel, prediction: Prediction, positions: Ints, _: Progress) -> list[_Row]:
    """The label, where there is one, and the values that the model reads."""
    order = np.sort(positions)
    source, label = (
        model.source_of(prediction.scored.source).take(order),
        model.report.preparation.label,
    )
    names = [label] * (label in source.names) + list(model.encoder.names)
    columns = {name: source.column(name) for name in names}
    return [
        {name: column.at(at) for name, column in columns.items()}
        for at in order.searchsorted(positions)
    ]


def _place(data: PageData, model: FmModel, prediction: Prediction, at: int, row: _Row) -> Place:
    names = sorted(model.encoder.names, key=lambda name: name != ITEM)[:_NAMING_FIELDS]
    cells = [in_words(data, name, row[name] or "(missing)") for name in names]
    about = [f"Row {at + 1:,}", *(f"{n} {c}" for n, c in zip(names[1:], cells[1:], strict=True))]
    spell = f"{{:{model.objective.prediction_format}}}".format
    if ends := [spell(values[at]) for values in prediction.intervals.values()][:2]:
        about.append(f"90% interval {' to '.join(ends)}")
    value = float(prediction.values[at])
    title = cells[0] if names[0] == ITEM else f"{names[0]} {cells[0]}"
    return Place([Named(str(at + 1), title)], "", value, spell(value), " · ".join(about))


def _notes(model: FmModel, prediction: Prediction, *, is_own: bool) -> str:
    notes = [
        f"Scored {len(prediction.scored.places):,} rows.",
        f"On held-out rows, the model had {model.report.headline}.",
        *prediction.scored.notes,
    ]
    if is_own:
        notes.append("They include the rows that it was trained on.")
    if epoch := model.report.stopped_at:
        notes.append(f"Its training was stopped at epoch {epoch:.4g}.")
    for kind, counts in prediction.gap_counts.items():
        if counts:
            notes.append(
                f"{kind.title()} values: {', '.join(f'{n} {c:,}' for n, c in counts.items())}."
            )
    return " ".join(notes)


def _judgement(model: FmModel, rows: pa.Table, progress: Progress) -> Judgement | None:
    """None for rows that have no labels to judge by."""
    try:
        return model.evaluate(rows, progress)
    except Cancelled:
        raise
    except RecsysError:
        return None
