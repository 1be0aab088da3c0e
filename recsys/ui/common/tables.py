"""Tables on the page, and their downloads."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.export.tables import FORMATS, XLSX_ROWS, Tables, table_bytes
from recsys.ui.common.text import plain

_LABELS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}
_LONGEST_UNBROKEN = 20


class Shown(NamedTuple):
    """How a table shows a column. `spec` is as for `format`, and makes it a column of numbers."""

    title: str | None = None
    spec: str = ""
    help: str | None = None
    width: int | None = None
    is_id: bool = False  # Short ones then stay on one line.


def wrapped_table(
    table: pa.Table | pd.DataFrame, columns: Mapping[str, Shown], **options: Any
) -> None:
    """A short table of those `columns`, whose text wraps.

    Python spells the numbers, since the browser's formats give -0 and uneven percentages.
    """
    frame = table.to_pandas() if isinstance(table, pa.Table) else table
    cells, specs, unbroken = {}, dict[Any, Any](), list[Any]()
    for name, shown in columns.items():
        if name in frame:
            title = plain(shown.title or name)
            cells[title] = frame[name] if shown.spec else frame[name].fillna("").map(plain)
            specs |= {title: partial(_number, shown.spec)} if shown.spec else {}
            if shown.is_id and (frame[name].str.len() <= _LONGEST_UNBROKEN).all():
                selector = f"td:nth-of-type({len(cells)}) p"
                unbroken.append({"selector": selector, "props": "white-space: nowrap"})
    styled = pd.DataFrame(cells).style.format(specs, na_rep="–")
    styled.set_table_styles(unbroken)
    st.table(styled, border="horizontal", hide_index=True, **options)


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


def _number(spec: str, value: Any) -> str:
    """
    >>> _number(",.0f", -0.3), _number("+.1f", -0.01), _number(".2%", 0.5)
    ('0', '+0.0', '50.00%')
    """
    return format(float(value), re.sub(r"^\+?", r"\g<0>z", spec))
