"""Train a model further on other rows, such as next week's."""

from collections.abc import Hashable
from functools import partial

import streamlit as st

from recsys.core.progress import Progress
from recsys.fm.api import train_fm
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.ui.common.text import halt, markup
from recsys.ui.common.work import ask, computed
from recsys.ui.fm import curves, exports, quality
from recsys.ui.fm.state import PageData
from recsys.ui.fm.uploads import uploaded, uploaded_table
from recsys.workspace.datasets import list_datasets, open_dataset
from recsys.workspace.fm_runs import log_source_of

_PURPOSE = "fm continued"


def on_new_rows(data: PageData, model: FmModel) -> None:
    st.caption("The model keeps what it has learned, and takes in new users, items and values.")
    left, right = st.columns(2)
    with right:
        saved = uploaded("A saved model, instead of this one", "fm start", load_fm)
    start = saved.content if saved else model
    with left:
        if start.settings.task.label:
            table, dataset = uploaded_table("The new rows", "fm new rows"), None
        else:
            table, dataset = None, _other_dataset(None if saved else data.listing.id)
    if not (table or dataset):
        return
    inputs: Hashable = (saved.id if saved else data.key, table.id if table else dataset)

    def train(progress: Progress) -> FmModel:
        rows = table.content if table else log_source_of(open_dataset(str(dataset)))
        return train_fm(rows, progress=progress, start=start)

    ask("Continue on these rows", _PURPOSE, inputs)
    further = computed(_PURPOSE, inputs, train, partial(curves.growing, start.objective, _PURPOSE))
    quality.verdict(further.report)
    curves.finished(further, _PURPOSE)
    with st.container(horizontal=True, vertical_alignment="center"):
        exports.model_button(further, "Download the continued model")
        note = (
            t"It has {further.report.headline} on the latest of the new rows. Runs do not keep it."
        )
        st.caption(markup(note))


def _other_dataset(own_id: str | None) -> str | None:
    names = {
        each.id: f"{each.name} ({each.events:,} events)"
        for each in list_datasets()
        if each.id != own_id
    }
    if not names:
        halt("Import the newer log under My data first, or add its export to this dataset.")
    help_text = "The dataset with the newer events, which needs the same columns."
    return st.selectbox("The new rows", names, None, names.__getitem__, help=help_text)
