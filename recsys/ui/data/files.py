"""Choose the files to import: uploads, and those in the data folder."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.errors import RecsysError
from recsys.ingest.settings import Reading
from recsys.ui.common import links
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import held
from recsys.ui.data import draft
from recsys.ui.data.draft import CHOICES, bound, change
from recsys.workspace.home import discard, tidy


def choose_files() -> None:
    key = f"uploads {st.session_state.setdefault('upload round', 0)}"
    files = st.file_uploader(
        "Upload a log, with any test file, product and user tables or saved mapping",
        accept_multiple_files=True,
        key=key,
        help="CSV or TSV (plain, gzip, zstd or zip), Parquet, xlsx or JSON Lines.",
    )
    # A slow browser may report uploads again after they were kept and released.
    if uploads := [each for each in files or () if isinstance(each, UploadedFile)]:
        _receive(uploads)
    if problem := st.session_state.pop("upload problem", ""):
        st.error(problem)
    if refused := ", ".join(st.session_state.pop("refused files", ())):
        st.info(markup(t"Taken out of the event log, since it could not be read: {refused}."))

    choices, names = CHOICES.get(), list(draft.current().files())
    log, test, products, users = st.columns([3, 2, 2, 2])
    log.multiselect(
        "Event log",
        names,
        placeholder="Or choose from the data folder",
        help="Several files become one log. Put files that are too large to upload in the app's "
        "data folder.",
        select_all=False,
        filter_mode="contains",
        **held("choices.log", [name for name in choices.log if name in names], _choose_log),
    )
    test.multiselect(
        "Test file",
        names,
        placeholder="Optional",
        help="The sessions that a submission is for. Filters do not apply to it.",
        select_all=False,
        filter_mode="contains",
        **bound("test", [name for name in choices.test if name in names]),
    )
    for column, path, label, help_text in (
        (products, "products", "Product table", "Gives items their names, categories and so on."),
        (users, "users", "User table", "Gives users their age, gender and so on."),
    ):
        chosen = getattr(choices, path) if getattr(choices, path) in names else None
        column.selectbox(
            label, names, None, placeholder="Optional", help=help_text, **bound(path, chosen)
        )


def _choose_log(names: list[str]) -> None:
    if not names:  # The next file may have other columns.
        change("reading", Reading())
    change("unknown_events", ())
    change("log", names)


def _receive(uploads: list[UploadedFile]) -> None:
    """A click may cut this short. The widget is emptied last, so the next run then does it over."""
    try:
        _keep(uploads)
    except RecsysError as error:
        st.session_state["upload problem"] = plain(error)
    st.session_state["upload round"] += 1
    release(uploads)
    st.rerun()


def release(uploads: list[UploadedFile]) -> None:
    """Streamlit would hold every upload in memory until the tab closes."""
    context = get_script_run_ctx()
    if context and (remove := getattr(context.uploaded_file_mgr, "remove_file", None)):
        for upload in uploads:
            remove(context.session_id, upload.file_id)


def _keep(uploads: list[UploadedFile]) -> None:
    tidy()
    if not links.get("draft"):  # The last draft was imported, so these start another.
        start_over()
    CHOICES.set(CHOICES.get())
    mappings = [upload for upload in uploads if upload.name.lower().endswith(".toml")]
    tables = [upload for upload in uploads if upload not in mappings]
    names = [draft.current().add_upload(table.name, table.getvalue()) for table in tables]
    try:
        for upload in mappings:
            change("reading", Reading.from_toml(upload.getvalue().decode("utf-8-sig", "replace")))
    except RecsysError as error:
        raise RecsysError(f"The mapping {upload.name} was not used. {error}") from None
    finally:
        st.session_state["refused files"] = draft.current().make_way_for(names)
        draft.current().place(names)


def start_over() -> None:
    old = draft.current()
    draft.start_afresh()
    discard(old.path)
