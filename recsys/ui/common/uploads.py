"""Take uploaded files once, and let go of them."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.errors import RecsysError
from recsys.ui.common.text import plain

ENCODINGS = ("utf-8", "cp949", "utf-16", "windows-1252", "cp932", "gb18030", "windows-1251")


def receive(label: str, key: str, keep: Callable[..., None], **options: Any) -> None:
    """An uploader that hands its files to `keep`, and then is empty again.

    A click may cut this short. The widget is emptied last, so the next run then does it over.
    """
    state, turn = st.session_state, st.session_state.get(f"{key} turn", 0)
    given = st.file_uploader(label, key=f"{key} {turn}", **options)
    # A slow browser may report uploads again after they were kept and released.
    files = given if isinstance(given, list) else [given]
    if uploads := [each for each in files if isinstance(each, UploadedFile)]:
        try:
            keep(*uploads)
        except RecsysError as error:
            state[f"{key} problem"] = plain(error)
        state[f"{key} turn"] = turn + 1  # A new key empties the widget.
        _release(uploads)
        st.rerun()
    if problem := state.pop(f"{key} problem", ""):
        st.error(problem)


def _release(uploads: list[UploadedFile]) -> None:
    """Streamlit would hold every upload in memory until the tab closes."""
    context = get_script_run_ctx()
    if context and (remove := getattr(context.uploaded_file_mgr, "remove_file", None)):
        for upload in uploads:
            remove(context.session_id, upload.file_id)
