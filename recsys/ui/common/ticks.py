"""Keep a fragment's timer from passing for the user.

With each tick, the browser reports every widget as it last saw it, and Streamlit runs the callbacks
of those that differ. A slow browser would so undo newer choices, or start a callback that the
user's own run then cuts short. Streamlit has no setting for this.
"""

from dataclasses import replace

from streamlit.runtime.scriptrunner_utils.script_requests import RerunData, ScriptRequests

_request_rerun = ScriptRequests.request_rerun


def ignore_widgets_in_ticks() -> None:
    ScriptRequests.request_rerun = _request_without_widgets  # type: ignore[method-assign]


def _request_without_widgets(self: ScriptRequests, new_data: RerunData) -> bool:
    if new_data.is_auto_rerun:
        new_data = replace(new_data, widget_states=None)
    return _request_rerun(self, new_data)
