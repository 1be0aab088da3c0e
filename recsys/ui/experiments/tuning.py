"""Let Optuna tune the recipe or the FM, and show what a tuning found."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from recsys.core.progress import Progress
from recsys.experiments.settings import Tuning
from recsys.experiments.tuned import Tuned, changes_between
from recsys.experiments.tuning import tune_fm, tune_recipe
from recsys.fm.settings import FmSettings
from recsys.recommend.settings import Recipe
from recsys.ui.common import charts, links, score, state
from recsys.ui.common.text import markup, show_errors
from recsys.ui.common.widgets import DURATION_STOPS, control
from recsys.ui.experiments.comparison import show_differences, show_gain
from recsys.ui.experiments.searches import Points, chosen_machine, on_request
from recsys.ui.fm.state import FM
from recsys.workspace.datasets import Dataset
from recsys.workspace.tunings import TuningRecord, latest_tuning, tuned_of

_TUNING = links.UrlSettings("tuning", Tuning)


def tune_view(dataset: Dataset, recipe: Recipe) -> None:
    tuning = _TUNING.get()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        machine = chosen_machine()
        control(_TUNING, "budget", stops=DURATION_STOPS[:9])
    st.caption(
        "Optuna searches on an inner validation period. The result is then checked on a later "
        "period that the search never saw. The best so far is kept under Runs, even after Stop."
    )
    data, is_fm = machine.listing if machine else dataset.listing, machine is not None

    def run(progress: Progress) -> TuningRecord:
        record = TuningRecord(data)
        if machine:
            tune_fm(machine.rows, machine.settings, tuning, progress, record.keep)
        else:
            tune_recipe(dataset.log, recipe, tuning, score.HOLDOUT, progress, record.keep)
        return record

    # The search outlives the controls, so that its result is still here after "Apply best".
    job = on_request(
        "Tune",
        (data.id, is_fm),
        run,
        lambda trials: _chart(trials, machine.objective.loss_in_words if machine else "score"),
    )
    record: TuningRecord | None = None
    if job and not job.is_stopped:
        with show_errors():
            record = job.result()
    if record and record.error:
        st.warning(markup(t"This result is not stored, so apply it before you go. {record.error}"))
        show_tuned(record.tuned)
    elif stored := latest_tuning(data.id, is_fm):
        st.caption(markup(t"The latest tuning, of {stored.created[:16].replace('T', ' ')} UTC:"))
        show_tuned(tuned_of(stored))


def show_tuned(tuned: Tuned[Any]) -> None:
    """A tuning's verdict, its trials, and buttons that apply it to the controls."""
    _verdict(tuned)
    current = FM.get() if isinstance(tuned.start, FmSettings) else state.RECIPE.get()
    with st.container(horizontal=True, vertical_alignment="center"):
        choices = {"Apply best": tuned.best}
        if tuned.candidate != tuned.best:
            choices["Apply the candidate anyway"] = tuned.candidate
        for label, settings in choices.items():
            _offer(label, settings, current)
    _warn_if_moved(tuned, current)
    left, right = st.columns(2, gap="medium")
    with left:
        _chart(tuned.trials, tuned.measure)
    with right:
        titles = ("Start", "Best" if tuned.is_better else "Candidate")
        show_differences(tuned.candidate_changes, titles)


def _offer(label: str, tuned: Any, current: Recipe | FmSettings) -> None:
    if isinstance(current, FmSettings):
        # Only the training is tuned: the label, rows and features stay the user's.
        new = current.replace(training=tuned.training, earlier=())
        st.button(label, on_click=FM.set, args=[new], disabled=new == current)
    else:
        st.button(label, on_click=state.restore_recipe, args=[tuned], disabled=tuned == current)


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
        best = "the candidate is" if tuned.is_better else "the start stays"
        st.write(
            markup(
                t"After {trials:,} trials, the {tuned.measure} on the later period is "
                t"{check.start:.4f} for the start and {check.candidate:.4f} for the candidate. "
                t"So {best} the best."
            )
        )


def _warn_if_moved(tuned: Tuned[Any], current: Recipe | FmSettings) -> None:
    if isinstance(current, FmSettings):
        then = current.replace(task=tuned.start.task, features=tuned.start.features)
        moved = changes_between(then, current)
        effect = "The result may not hold for them. Applying it sets only the training."
    else:
        moved = {} if current == tuned.candidate else changes_between(tuned.start, current)
        effect = "Applying it replaces them."
    if moved:
        names = ", ".join(list(moved)[:6]) + (", …" if len(moved) > 6 else "")
        st.warning(markup(t"These settings differ from the ones tuned: {names}. {effect}"))


def _chart(trials: Points, measure: str) -> None:
    frame, figure = pd.DataFrame(trials), go.Figure()
    figure.add_scatter(
        x=frame["trial"], y=frame["value"], mode="markers", name="Trial", marker_color=charts.GREY
    )
    figure.add_scatter(
        x=frame["trial"],
        y=frame["best"],
        mode="lines",
        name="Best so far",
        line={"shape": "hv", "color": charts.BLUE},
    )
    charts.show_curves(figure, "Trial", f"Inner validation {measure}", 320)
