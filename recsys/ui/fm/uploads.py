"""Read an uploaded file once, and release the upload."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import streamlit as st

from recsys.core.files import atomic
from recsys.ingest.tables import read_table
from recsys.ui.common.text import plain
from recsys.ui.data.files import release
from recsys.workspace.home import SCRATCH, folder

_ENCODINGS = ["utf-8", "cp949", "utf-16", "windows-1252"]


@dataclass(frozen=True)
class Upload[Content]:
    id: str
    name: str
    content: Content


def uploaded[Content](
    label: str, key: str, read: Callable[[Path], Content]
) -> Upload[Content] | None:
    """What `read` made of the user's file. It is kept under `key` until the user removes it."""
    kept: Upload[Content] | None = st.session_state.get(key)
    if kept:
        remove = partial(st.session_state.pop, key, None)
        st.button(plain(kept.name), f"remove {key}", "Removes it.", remove, icon=":material/close:")
        return kept
    turn = st.session_state.get(f"{key} turn", 0)
    if file := st.file_uploader(label, key=f"{key} {turn}"):
        with TemporaryDirectory(dir=folder(SCRATCH)) as scratch:
            path = Path(scratch) / (re.sub(r"[^\w.-]", "_", file.name)[-50:].strip(".") or "file")
            with atomic(path) as draft:
                draft.write_bytes(file.getbuffer())
            st.session_state[key] = Upload(file.file_id, file.name, read(path))
        st.session_state[f"{key} turn"] = turn + 1  # A new key empties the widget.
        release([file])
        st.rerun()
    return None


def uploaded_table(label: str, key: str) -> Upload[pa.Table] | None:
    with st.container(horizontal=True):
        place, encoding = st.container(), "utf-8"
        if key not in st.session_state:
            help_text = "How a text file was saved."
            encoding = st.selectbox(
                "Encoding", _ENCODINGS, key=f"{key} as", help=help_text, width=110
            )
    with place:
        return uploaded(label, key, partial(read_table, encoding=encoding))
