"""Choose the files to import: uploads, and those in the data folder."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.errors import RecsysError
from recsys.ingest.settings import Reading
from recsys.ui.common import links
from recsys.ui.common.fields import bound
from recsys.ui.common.text import markup
from recsys.ui.common.uploads import receive
from recsys.ui.common.widgets import held, multiselect
from recsys.ui.data import draft
from recsys.ui.data.draft import CHOICES
from recsys.workspace.home import discard, tidy


def choose_files() -> None:
    receive(
        "Upload a log, with any test file, product and user tables or saved mapping",
        "uploads",
        _keep,
        accept_multiple_files=True,
        help="CSV or TSV (plain, gzip, zstd or zip), Parquet, xlsx or JSON Lines.",
    )
    if refused := ", ".join(st.session_state.pop("refused files", ())):
        st.info(markup(t"Taken out of the event log, since it could not be read: {refused}."))

    choices, names = CHOICES.get(), list(draft.current().files())
    log, test, products, users = st.columns([3, 2, 2, 2])
    with log:
        multiselect(
            "Event log",
            names,
            placeholder="Or choose from the data folder",
            help="Several files become one log. Put files that are too large to upload in the "
            "app's data folder.",
            **held("choices.log", [name for name in choices.log if name in names], _choose_log),
        )
    with test:
        shown = [name for name in choices.test if name in names]
        offer = bound(CHOICES, "test", shown) | {"disabled": bool(choices.add_to)}
        multiselect(options=names, placeholder="Optional", **offer)
    for column, path in ((products, "products"), (users, "users")):
        chosen = choices.at(path) if choices.at(path) in names else None
        state = bound(CHOICES, path, chosen, among=names, clearable=True)
        column.selectbox(options=names, placeholder="Optional", **state)


def _choose_log(names: list[str]) -> None:
    if not names:  # The next file may have other columns.
        CHOICES.change("reading", Reading())
    CHOICES.change("unknown_events", ())
    CHOICES.change("log", names)


def _keep(*uploads: UploadedFile) -> None:
    tidy()
    if not links.get("draft"):  # The last draft was imported, so these start another.
        start_over()
    CHOICES.set(CHOICES.get())
    mappings = [upload for upload in uploads if upload.name.lower().endswith(".toml")]
    tables = [upload for upload in uploads if upload not in mappings]
    names = [draft.current().add_upload(table.name, table.getvalue()) for table in tables]
    try:
        for upload in mappings:
            CHOICES.change(
                "reading", Reading.from_toml(upload.getvalue().decode("utf-8-sig", "replace"))
            )
    except RecsysError as error:
        raise RecsysError(f"The mapping {upload.name} was not used. {error}") from None
    finally:
        st.session_state["refused files"] = draft.current().make_way_for(names)
        draft.current().place(names)


def start_over() -> None:
    old = draft.current()
    draft.start_afresh()
    discard(old.path)
