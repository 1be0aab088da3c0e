"""Run work in the background, with progress and a Stop button once it takes a moment."""

import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from recsys.core.progress import Progress
from recsys.ui.common.text import Halt, plain, show_errors
from recsys.ui.common.ticks import ignore_widgets_in_ticks
from recsys.workspace.jobs import Job, find_job, forget_job, start_job

PATIENCE = 0.6
"""Seconds that work may take before it shows progress."""

_REDRAW = 1.0  # Seconds. A chart that is replaced any sooner may never get drawn.


@dataclass(frozen=True)
class _Tab:
    session_id: str
    id: uuid.UUID = field(default_factory=uuid.uuid4)

    @property
    def is_open(self) -> bool:
        return not runtime.exists() or runtime.get_instance().is_active_session(self.session_id)


def computed[Result](
    purpose: str,
    inputs: Hashable,
    work: Callable[[Progress], Result],
    live: Callable[[Job[Result]], None] | None = None,
) -> Result:
    """The result of `work`, which `inputs` must decide. The page waits here until it is ready.

    `work` runs on another thread, so it must not call Streamlit. `live` draws it while it runs.
    """
    job, place = watch(purpose, inputs, work), st.empty()
    if not job.wait(PATIENCE):
        with place.container():
            bar = progress_row(job, purpose)
        while not job.wait(0.2):
            show_progress(job, bar)
            if live and job.points:
                # Streamlit refuses an element twice in one run, so each drawing gets its own run.
                with place.container():
                    follow_job(job, f"live {purpose}", partial(live, job), _REDRAW)
                raise Halt
        place.empty()
    return outcome(job, purpose, inputs)


def followed[Result](purpose: str, inputs: Hashable, work: Callable[[Progress], Result]) -> Result:
    """As `computed`, but longer work ends this part of the page, so that no other part waits."""
    job = watch(purpose, inputs, work)
    if not job.wait(PATIENCE):
        follow_job(job, purpose)
        raise Halt
    return outcome(job, purpose, inputs)


@contextmanager
def deferring() -> Iterator[None]:
    """After the block, draw what it left for `later`."""
    st.session_state["later"] = []
    yield
    for place, draw in st.session_state["later"]:
        with place, show_errors():
            draw()


def later(draw: Callable[[], None]) -> None:
    """Keep a place here for what the rest of the page must not wait for."""
    st.session_state["later"].append((st.container(), draw))


def watch[Result](
    purpose: str, inputs: Hashable, work: Callable[[Progress], Result]
) -> Job[Result]:
    """Start or join a job. This browser's last one for the purpose stops, if nobody waits on it."""
    key, watched = (purpose, inputs), st.session_state.setdefault("watched", {})
    if watched.get(purpose, key) != key and (old := find_job(watched[purpose])):
        old.watchers.discard(_this_tab())
        if not old.is_watched and (not old.is_done or old.error):
            forget_job(watched[purpose])
    watched[purpose] = key
    if (found := find_job(key)) and found.is_abandoned:
        forget_job(key)
    job = start_job(key, work)
    attend(job)
    return job


def attend(job: Job[Any]) -> None:
    """Keep a job going while this tab is open. One that no tab ever attends runs to its end."""
    job.add_watcher(_this_tab())


def _this_tab() -> _Tab:
    context = get_script_run_ctx()
    tab: _Tab = st.session_state.setdefault("watcher", _Tab(context.session_id if context else ""))
    return tab


def outcome[Result](job: Job[Result], purpose: str, inputs: Hashable, key: str = "") -> Result:
    """A finished job's result. If it was stopped, offer to start it again."""
    if job.is_stopped:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write("Stopped.")
            again = partial(forget_job, (purpose, inputs))
            st.button("Start again", f"again {key or purpose}", on_click=again)
        raise Halt
    if job.error:
        forget_job((purpose, inputs))  # The cause, such as a full disk, may pass.
    return job.result()


def is_asked(label: str, purpose: str, inputs: Hashable, why: str = "") -> bool:
    """Whether long work has begun, or the user has asked for it. If not, offer a button."""
    key = f"asked for {purpose}"
    if find_job((purpose, inputs)) or st.session_state.get(key) == inputs:
        return True
    if why:
        st.info(why)
    st.button(label, type="primary", on_click=st.session_state.update, args=[{key: inputs}])
    return False


def ask(label: str, purpose: str, inputs: Hashable, why: str = "") -> None:
    """Go no further until the work `is_asked` for."""
    if not is_asked(label, purpose, inputs, why):
        raise Halt


def progress_row(job: Job[Any], key: str) -> Any:
    """A progress bar beside a Stop button. Returns the bar, for `show_progress`."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bar = st.progress(0.0)
        st.button("Stop", f"stop {key}", on_click=job.cancel, icon=":material/stop:")
    show_progress(job, bar)
    return bar


def show_progress(job: Job[Any], bar: Any) -> None:
    step = job.step
    bar.progress(min(1.0, max(0.0, step.done / (step.total or 1))), plain(f"{step.stage}…"))


def rerun_after(job: Job[Any]) -> None:
    """Run the page again when the job ends, and show nothing meanwhile."""
    ignore_widgets_in_ticks()
    st.fragment(lambda: st.rerun() if job.is_done else None, run_every=_REDRAW)()


def follow_job(
    job: Job[Any], key: str, live: Callable[[], None] | None = None, every: float = 0.4
) -> None:
    """Show a running job without holding up the page. The page runs again when the job ends."""

    @st.fragment(run_every=every)
    def poll() -> None:
        if job.is_done:
            st.rerun()
        progress_row(job, key)
        if live:
            live()

    ignore_widgets_in_ticks()
    poll()
