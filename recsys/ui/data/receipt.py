"""What became of every row of the loaded dataset's files."""

import pandas as pd
import streamlit as st

from recsys.ingest.receipt import Receipt, facts_in, left_out_in, mapping_of
from recsys.ui.common.tables import Shown, download_table, wrapped_table
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import metrics
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_REJECTS = 20


def show_receipt(dataset: Dataset) -> None:
    receipt = dataset.receipt()
    if dataset.id == DEMO:
        st.markdown("The demo shop is synthetic, so no file was read. Add your own under Import.")
        _account(receipt, "rejects")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(markup(t"What became of each row of **{dataset.name}**:"), width="stretch")
        st.download_button(
            "Mapping",
            mapping_of(dataset.reading, receipt.summary).to_toml(),
            "mapping.toml",
            help="Upload it with the next export, or give it to the command line as `--mapping`.",
            on_click="ignore",
            icon=":material/download:",
        )
    _account(receipt, "rejects")
    if dataset.test is not None:
        st.subheader("Test file")
        _account(dataset.receipt("test"), "test-rejects")


def _account(receipt: Receipt, file_name: str) -> None:
    summary = receipt.summary
    totals = {
        "Rows read": ("rows", "Without titles, headers and blank rows."),
        "= Events": ("events", "Each usable row is one event."),
        "+ Ignored": ("ignored", "Sound rows that the settings leave out."),
        "+ Rejected": ("rejected", "Rows that could not be read."),
        "Sessions": ("sessions", None),
        "Items": ("items", None),
    }
    metrics({label: (f"{summary[key]:,}", about) for label, (key, about) in totals.items()})
    st.markdown("\n".join(f"- {plain(fact)}" for fact in facts_in(summary)))

    if left_out := left_out_in(summary):
        columns = {"Rows": Shown(spec=",.0f"), "Were": Shown(), "Because of": Shown()}
        wrapped_table(pd.DataFrame(left_out, columns=list(columns)), columns)
    if rejects := receipt.rejects:
        shown, total = rejects[:_SHOWN_REJECTS], summary["rejected"]
        st.markdown(markup(t"**Rejected rows: {len(shown):,} of {total:,}**"))
        columns = {name: Shown(name.title()) for name in rejects.column_names}
        wrapped_table(shown, columns | {"line": Shown("Line", ",.0f")})
        st.caption(markup(t"The download holds the first {len(rejects):,}."))
        download_table(file_name, lambda: rejects)
