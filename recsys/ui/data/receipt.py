"""What became of every row of the loaded dataset's files."""

import streamlit as st

from recsys.ingest.receipt import Receipt, facts_in, left_out_in, mapping_of
from recsys.ui.common import links
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import metrics
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_REJECTS = 1_000
# It runs when the receipt takes the place of the form, whose Import button may lie far down.
_TO_TOP = """<script>document.querySelector("[data-testid=stMain]").scrollTo(0, 0)</script>"""


def show_receipt(dataset: Dataset) -> None:
    if dataset.id == DEMO:
        halt("The demo shop is generated, so no file was read. Add your own under Import.")
    receipt = dataset.receipt()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(markup(t"**{dataset.name}** is loaded."), width="stretch")
        st.download_button(
            "Mapping",
            mapping_of(dataset.reading, receipt.summary).to_toml(),
            "mapping.toml",
            help="Upload it with the next export, or give it to the command line as `--mapping`.",
            on_click="ignore",
            icon=":material/download:",
        )
        if st.button("See what is in it"):
            links.go("overview")
        if st.button("Find neighbours", type="primary"):
            links.go("home")
    _account(receipt, "rejects")
    if dataset.test is not None:
        st.subheader("Test file")
        _account(dataset.receipt("test"), "test-rejects")
    st.html(_TO_TOP, unsafe_allow_javascript=True)


def _account(receipt: Receipt, file_name: str) -> None:
    summary = receipt.summary
    totals = {
        "Rows read": ("rows", "Without titles, headers and blank rows."),
        "= Kept": ("events", "Each is one event."),
        "+ Ignored": ("ignored", "Sound rows that the settings leave out."),
        "+ Rejected": ("rejected", "Rows that could not be read."),
        "Sessions": ("sessions", None),
        "Items": ("items", None),
    }
    metrics({label: (f"{summary[key]:,}", about) for label, (key, about) in totals.items()})
    st.markdown("\n".join(f"- {plain(fact)}" for fact in facts_in(summary)))

    left_out = [{"Rows": n, "Were": how, "Because of": why} for n, how, why in left_out_in(summary)]
    if left_out:
        rows = st.column_config.NumberColumn(format="localized", width=80)
        st.dataframe(left_out, column_config={"Rows": rows})
    if rejects := receipt.rejects:
        listed = "" if len(rejects) == summary["rejected"] else f", the first {len(rejects):,}"
        st.markdown(markup(t"**Rejected rows{listed}**"))
        shown = rejects[:_SHOWN_REJECTS].rename_columns(list(map(str.title, rejects.column_names)))
        st.dataframe(shown, placeholder="")
        download_table(file_name, lambda: rejects)
