"""Take the model and its factors away."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from recsys.fm.explanations.effects import factors_table
from recsys.fm.model import FmModel
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup
from recsys.ui.fm.state import PageData
from recsys.workspace.fm_runs import MODEL_FILE, command_for
from recsys.workspace.home import SCRATCH, folder

_ICON = ":material/download:"


def files(data: PageData, model: FmModel) -> None:
    st.write(markup(t"{model.report.preparation.question}, with {model.report.headline}."))
    with st.container(horizontal=True):
        model_button(model, "Download the FM")
        about = "With it, the command below trains the same model, byte for byte."
        toml = data.settings.to_toml()
        st.download_button("Settings", toml, "fm.toml", help=about, on_click="ignore", icon=_ICON)
    st.code(command_for(data.listing.id), "bash", wrap_lines=True)
    st.caption(markup(t"The weights and factors of its {model.encoder.n_features:,} features:"))
    download_table("factors", partial(factors_table, model), model.encoder.n_features)


def model_button(model: FmModel, label: str) -> None:
    about = "The file holds the encoder too, and works with `recsys fm predict`."
    content = partial(_bytes_of, model)
    st.download_button(
        label, content, MODEL_FILE, help=about, on_click="ignore", type="primary", icon=_ICON
    )


def _bytes_of(model: FmModel) -> bytes:
    with TemporaryDirectory(dir=folder(SCRATCH)) as scratch:
        model.save(path := Path(scratch) / MODEL_FILE)
        return path.read_bytes()
