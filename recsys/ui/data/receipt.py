"""What became of every row of the loaded dataset's files."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from recsys.ingest.receipt import Receipt, mapping_of
from recsys.ingest.settings import Columns
from recsys.ui.common import links
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import metrics
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_REJECTS = 1_000
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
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
    st.markdown("\n".join(f"- {plain(fact)}" for fact in _facts(summary) + summary["notes"]))

    left_out = [
        {"Rows": count, "Were": verdict, "Because of": reason}
        for verdict in ("ignored", "rejected")
        for reason, count in summary[f"{verdict}_by_reason"].items()
    ]
    if left_out:
        rows = st.column_config.NumberColumn(format="localized", width=80)
        st.dataframe(left_out, column_config={"Rows": rows})
    if rejects := receipt.rejects:
        listed = "" if len(rejects) == summary["rejected"] else f", the first {len(rejects):,}"
        st.markdown(markup(t"**Rejected rows{listed}**"))
        shown = rejects[:_SHOWN_REJECTS].rename_columns(list(map(str.title, rejects.column_names)))
        st.dataframe(shown, placeholder="")
        download_table(file_name, lambda: rejects)


def _facts(summary: Mapping[str, Any]) -> list[str]:
    types = ", ".join(f"{count:,} {name}s" for name, count in summary["types"].items())
    facts = [f"Events: {types}."]
    if sent_back := summary.get("sent_back"):
        facts.append(f"Purchases sent back in full: {sent_back:,}. Customers' lists forget them.")
    if summary["first"]:
        first, last = (summary[end][:19].replace("T", " ") for end in ("first", "last"))
        unit = _UNITS.get(summary["time_unit"], summary["time_unit"]).replace("text", "dates")
        facts.append(f"Times: from {first} to {last} in UTC, read as {unit}.")
    files = summary["files"]
    if len(files) > 1:
        facts.append(f"Files: {len(files):,}, from {files[0]['name']} to {files[-1]['name']}.")
    for columns in dict.fromkeys(tuple(file["columns"].items()) for file in files):
        roles = (f"{name} ({Columns.model_fields[role].title})" for role, name in columns)
        facts.append(f"Columns: {', '.join(roles)}.")
    return facts
