"""The datasets in the workspace."""

from functools import partial

import streamlit as st

from recsys.core.memory import format_bytes
from recsys.ingest.receipt import mapping_of
from recsys.ui.common import state
from recsys.ui.common.text import markup, toast_errors
from recsys.ui.common.widgets import confirm_delete, held
from recsys.ui.data import draft
from recsys.workspace.datasets import (
    DEMO,
    Listing,
    dataset_folder,
    delete_dataset,
    list_datasets,
    open_dataset,
    rename_dataset,
)
from recsys.workspace.drafts import Choices
from recsys.workspace.home import size_of
from recsys.workspace.listings import earlier_versions


def show_datasets() -> None:
    st.subheader("Your datasets")
    earlier = earlier_versions(listings := list_datasets())
    for listing in listings:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            facts = _facts(listing) + " · an earlier version" * (listing.id in earlier)
            about = t"**{listing.name}**  \n:small[{facts} · dataset\\:{listing.id}]"
            st.markdown(markup(about), width="stretch")
            is_loaded = listing.id == state.dataset_id()
            st.button(
                "Loaded" if is_loaded else "Load",
                f"load {listing.id}",
                help="Makes it the log that every page works on.",
                on_click=state.use_dataset,
                args=[listing.id],
                disabled=is_loaded,
                width=90,
            )
            st.button(
                "Add an export",
                f"add to {listing.id}",
                help="Adds next week's file by this dataset's mapping; any overlap counts once.",
                on_click=toast_errors()(_start_adding),
                args=[listing.id],
                disabled=listing.id == DEMO or listing.id in earlier,
            )
            with st.popover(
                "Rename",
                help="Changes only its name.",
                disabled=listing.id == DEMO,
                key=f"rename {listing.id}",
            ):
                rename = toast_errors()(partial(rename_dataset, listing.id))
                naming = held(f"name {listing.id}", listing.name, rename)
                st.text_input(
                    "Name",
                    max_chars=200,
                    help="What the sidebar calls it.",
                    disabled=listing.id == DEMO,
                    **naming,
                )
            question = (
                t"Delete **{listing.name}** for everyone who uses this workspace? Its uploaded "
                t"files, its runs (saved ones too) and its work in progress go with it."
            )
            delete = partial(_delete, listing.id)
            confirm_delete(listing.id, question, delete, disabled=listing.id == DEMO)


def _facts(listing: Listing) -> str:
    facts = [f"{listing.events:,} events"]
    if "test" in listing.receipts:
        facts.append("with a test file")
    if listing.id != DEMO:
        facts += [format_bytes(size_of(dataset_folder(listing.id))), listing.created[:10]]
    return " · ".join(facts)


def _start_adding(dataset_id: str) -> None:
    dataset = open_dataset(dataset_id)
    mapping = mapping_of(dataset.reading, dataset.receipt().summary).replace(until=None)
    draft.start_afresh()
    draft.CHOICES.set(Choices(add_to=dataset_id, name=dataset.name, reading=mapping))


def _delete(dataset_id: str) -> None:
    if dataset_id == state.dataset_id():
        state.use_dataset(DEMO)
    delete_dataset(dataset_id)
