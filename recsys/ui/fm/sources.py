"""Choose what to learn from: the sidebar's log, or an uploaded table."""

from functools import partial

import streamlit as st

from recsys.data.log import EventLog
from recsys.fm.inputs import tables
from recsys.fm.inputs.columns import Column, is_code
from recsys.fm.inputs.lazy_table import LazyTable
from recsys.fm.objectives.logistic import likely_label
from recsys.ui.common import state
from recsys.ui.common.widgets import confirm_delete, held
from recsys.ui.fm.state import PageData, start_on
from recsys.ui.fm.uploads import uploaded_table
from recsys.workspace.tables import add_table, delete_table, list_tables, open_table

_OFFERED = 200
_UPLOAD = "fm labelled"


def choose_data(data: PageData) -> None:
    names = {"": f"The sidebar's log: {state.dataset().name}"}
    names |= {
        each.id: f"{each.name} ({each.events:,} rows, {each.id[-6:]})" for each in list_tables()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Learn from",
            names,
            format_func=names.__getitem__,
            help="The event log that every page works on, or a labelled table of your own.",
            **held("fm table", "" if data.log else data.listing.id, _use_table, names),
        )
        if data.log is None:
            table = data.listing
            question = t"Delete the table **{table.name}** and its runs for good?"
            confirm_delete(table.id, question, partial(_delete, table.id), label="Delete table")
    if upload := uploaded_table("Upload a labelled table", _UPLOAD):
        del st.session_state[_UPLOAD]
        _use_table(add_table(upload.name, upload.content))
        st.rerun()


def source_of(data: PageData) -> LazyTable:
    return tables.labelled(data.rows, data.settings.task)[0]


def column_of(data: PageData, name: str) -> Column:
    """Of a table, whatever its settings are."""
    assert not isinstance(data.rows, EventLog)
    return Column.of(data.rows[name])


def common_values(data: PageData, name: str) -> list[str]:
    """The commonest values of a column, in order: never a whole catalogue."""
    return sorted(source_of(data).column(name).spelled(is_code(name)).commonest(_OFFERED))


def _use_table(table_id: str) -> None:
    start_on(table_id, likely_label(open_table(table_id)) if table_id else None)


def _delete(table_id: str) -> None:
    delete_table(table_id)
    start_on("")
