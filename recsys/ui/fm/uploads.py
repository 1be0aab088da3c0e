"""Read an uploaded file once, and release the upload."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.files import atomic
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table
from recsys.ui.common.text import plain
from recsys.ui.common.uploads import ENCODINGS, receive
from recsys.workspace.home import SCRATCH, folder

_MODEL = "A file from Download the FM, or from `recsys fm train`."
_TABLE = "CSV, Parquet, xlsx, JSON Lines or libFM text, with a row for each example."


@dataclass(frozen=True)
class Upload[Content]:
    id: str
    name: str
    content: Content


def uploaded[Content](
    label: str, key: str, read: Callable[[Path], Content], about: str = _MODEL
) -> Upload[Content] | None:
    """What `read` made of the user's file. It is kept under `key` until the user removes it."""
    kept: Upload[Content] | None = st.session_state.get(key)
    if kept:
        remove = partial(st.session_state.pop, key, None)
        st.button(plain(kept.name), f"remove {key}", "Removes it.", remove, icon=":material/close:")
        return kept

    def keep(file: UploadedFile) -> None:
        with TemporaryDirectory(dir=folder(SCRATCH)) as scratch:
            path = Path(scratch) / (re.sub(r"[^\w.-]", "_", file.name)[-50:].strip(".") or "file")
            with atomic(path) as draft:
                draft.write_bytes(file.getbuffer())
            st.session_state[key] = Upload(file.file_id, file.name, read(path))

    receive(label, key, keep, help=about)
    return None


def uploaded_table(label: str, key: str) -> Upload[pa.Table] | None:
    with st.container(horizontal=True):
        place, encoding = st.container(), "utf-8"
        if key not in st.session_state:
            help_text = "How a text file was saved."
            encoding = st.selectbox(
                "Encoding", ENCODINGS, key=f"{key} as", help=help_text, width=110
            )
    with place:
        return uploaded(label, key, partial(read_table, reading=Reading(encoding=encoding)), _TABLE)
