"""The import that this browser is preparing."""

import streamlit as st

from recsys.ui.common import links
from recsys.workspace.drafts import Choices, Draft
from recsys.workspace.jobs import forget_job


def current() -> Draft:
    """The address names a draft until it is imported; after that, only this tab knows it."""
    draft = Draft.of(links.get("draft") or st.session_state.get("draft", ""))
    st.session_state["draft"] = draft.id
    return draft


def job_key() -> tuple[str, str]:
    return "import", current().id


def start_afresh() -> None:
    forget_job(job_key())
    links.put(draft=None)
    del st.session_state["draft"]


class _DraftChoices(links.UrlSettings[Choices]):
    """Kept with the uploads, since a list of files is too long for the address."""

    def get(self) -> Choices:
        return current().choices()

    def set(self, value: Choices) -> None:
        forget_job(job_key())  # Its error was about the old choices.
        current().choose(value)
        links.put(draft=current().id)


CHOICES = _DraftChoices("choices", Choices)
