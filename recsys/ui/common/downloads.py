"""A download that holds what the user has typed, even if it was not yet entered."""

import base64
import json
import uuid

import streamlit as st

# An element's script runs again whenever the element is drawn anew, hence the mark on `window`.
_SAVE = """<script>{{
  const [mark, download, href] = {};
  if (!window[mark]) Object.assign(document.createElement("a"), {{download, href}}).click();
  window[mark] = true;
}}</script>"""


def download_current(label: str, text: str, file_name: str) -> None:
    """`st.download_button` fetches its file before the edit that the click enters takes effect.

    This button runs the page first, and then hands the browser the `text` of that run.
    """
    state, key = st.session_state, f"download {file_name}"
    asked, script = f"{key} asked", f"{key} script"
    st.button(label, key, on_click=state.update, args=[{asked: True}], icon=":material/download:")
    if state.pop(asked, False):
        address = "data:application/octet-stream;base64," + base64.b64encode(text.encode()).decode()
        values = json.dumps([uuid.uuid4().hex, file_name, address]).replace("<", "\\u003c")
        state[script] = _SAVE.format(values)
    if script in state:  # It stays, since a slow browser skips a run that another soon follows.
        st.html(state[script], unsafe_allow_javascript=True)
