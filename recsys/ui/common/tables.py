"""Tables on the page, and their downloads."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from recsys.export.tables import FORMATS, XLSX_ROWS, Tables, table_bytes

_LABELS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}


def download_table(name: str, tables: Callable[[], Tables], rows: int = 0) -> None:
    """A row of buttons that download a table. `tables` runs on a click, outside the session."""
    with st.container(horizontal=True, gap="small"):
        for file_format in FORMATS:
            is_too_long = file_format == "xlsx" and rows > XLSX_ROWS
            st.download_button(
                _LABELS[file_format],
                partial(_content, tables, file_format),
                f"{name}.{file_format}",
                key=f"download {name}.{file_format}",
                help=f"A sheet holds only {XLSX_ROWS:,} rows." if is_too_long else None,
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
                disabled=is_too_long,
            )


def _content(tables: Callable[[], Tables], file_format: str) -> bytes:
    return table_bytes(tables(), file_format)
