"""Let Optuna tune the recipe or the FM, and show what a tuning found."""

from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.progress import Progress
from recsys.core.settings import Settings
from recsys.experiments.settings import Tuning
from recsys.experiments.tuned import Tuned, changes_between
from recsys.recommend.settings import Recipe
from recsys.ui.common import charts, links
from recsys.ui.common.fields import DURATION_STOPS, control
from recsys.ui.common.goal import GOAL
from recsys.ui.common.text import markup, show_errors
from recsys.ui.common.widgets import segments
from recsys.ui.experiments.comparison import show_differences, show_gain
from recsys.ui.experiments.kinds import ModelKind, Points, choose_kind
from recsys.ui.experiments.searches import on_request, sweep
from recsys.workspace.datasets import Dataset, Listing
from recsys.workspace.fm_runs import open_data
from recsys.workspace.tunings import TuningRecord, latest_tuning, tuned_of

_TUNING = links.UrlSettings("tuning", Tuning)


def tune_view(dataset: Dataset, recipe: Recipe) -> None:
    with (row := st.container(horizontal=True, vertical_alignment="bottom", gap="medium")):
        kind = choose_kind("the", "Improve the")
        about = "Search all settings at once, or draw the score against one of them."
        search = segments("search", ["All settings", "One setting"], "By varying", help=about)
    kind.controls()
    (_tune if search == "All settings" else sweep)(kind, kind.listing(), kind.holder.get(), row)


def _tune(kind: ModelKind, data: Listing, settings: Settings, row: DeltaGenerator) -> None:
    with row:
        control(_TUNING, "budget", stops=DURATION_STOPS[:9])
    tuning = _TUNING.get()
    st.caption(
        "Optuna searches on an inner validation period. The result is then checked on a later "
        "period that the search never saw. The best so far is kept under Runs, even after Stop."
    )
    tune = partial(kind.tune, **kind.scoring())

    def run(progress: Progress) -> TuningRecord:
        record = TuningRecord(data)
        tune(open_data(data.id), settings, tuning, progress=progress, keep=record.keep)
        return record

    # The search outlives the controls, so that its result is still here after "Apply best".
    job = on_request(
        "Tune", (data.id, kind.name), run, lambda found: _chart(found, kind.measure(settings))
    )
    record: TuningRecord | None = None
    if job and not job.is_stopped:
        with show_errors():
            record = job.result()
    if record and record.error:
        st.warning(markup(t"This result is not stored, so apply it before you go. {record.error}"))
        show_tuned(kind, record.tuned)
    elif stored := latest_tuning(data.id, kind.name):
        st.caption(markup(t"The latest tuning, of {stored.created[:16].replace('T', ' ')} UTC:"))
        show_tuned(kind, tuned_of(stored))


def show_tuned(kind: ModelKind, tuned: Tuned[Any]) -> None:
    """A tuning's verdict, its trials, and buttons that apply it to the controls."""
    _verdict(tuned)
    current = kind.holder.get()
    with st.container(horizontal=True, vertical_alignment="center"):
        choices = {"Apply best": tuned.best}
        if tuned.candidate != tuned.best:
            choices["Apply the candidate anyway"] = tuned.candidate
        for label, settings in choices.items():
            new = kind.applied(current, settings)
            st.button(
                label,
                help="Sets the controls to these settings.",
                on_click=kind.apply,
                args=[new],
                disabled=new == current,
            )
    _warn_if_moved(kind, tuned, current)
    if tuned.goal:
        basis = f", and checked on {tuned.check.basis}" if tuned.check else ""
        st.caption(markup(t"Tuned for {tuned.goal.title}{basis}."))
        if tuned.goal != GOAL.get():
            st.warning(markup(t"The goal is now {GOAL.get().title}, so the result may not hold."))
    left, right = st.columns(2, gap="medium")
    with left:
        _chart(tuned.trials, tuned.measure)
    with right:
        titles = ("Start", "Best" if tuned.is_better else "Candidate")
        show_differences(tuned.candidate_changes, titles)


def _verdict(tuned: Tuned[Any]) -> None:
    trials, check = len(tuned.trials), tuned.check
    if tuned.candidate == tuned.start:
        st.info(markup(t"No trial of {trials:,} beat the start, which stays the best."))
    elif check is None:
        st.info(
            markup(
                t"**Not checked.** The candidate is the best of {trials:,} trials, but it has not "
                t"been scored on the later period. So the start stays the best."
            )
        )
    else:
        show_gain("the candidate", check.gain, "the start")
        digits = check.gain.digits
        best = "the candidate is" if tuned.is_better else "the start stays"
        st.write(
            markup(
                t"After {trials:,} trials, the {tuned.measure} on the later period is "
                t"{check.start:.{digits}f} for the start and {check.candidate:.{digits}f} for the "
                t"candidate. "
                t"So {best} the best."
            )
        )


def _warn_if_moved(kind: ModelKind, tuned: Tuned[Any], current: Settings) -> None:
    """Of settings that the user has changed since, and that the result does not account for."""
    start = kind.applied(tuned.start, current) if kind.searched else tuned.start
    now = kind.applied(current, current)
    if now != tuned.candidate and (moved := list(changes_between(start, now))):
        names = ", ".join(moved[:6]) + (", …" if len(moved) > 6 else "")
        st.warning(markup(t"These settings differ from the ones tuned: {names}. {kind.if_applied}"))


def _chart(trials: Points, measure: str) -> None:
    frame = pd.DataFrame(trials)
    trace = partial(go.Scatter, x=frame["trial"])
    tried = trace(y=frame["value"], mode="markers", name="Trial", marker_color=charts.GREY)
    steps = {"shape": "hv", "color": charts.BLUE}
    best = trace(y=frame["best"], mode="lines", name="Best so far", line=steps)
    charts.show_curves([tried, best], "Trial", f"Inner validation {measure}", 240)
