"""Sweep one parameter, or let Optuna tune them all."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pyarrow as pa
import streamlit as st

from recsys.experiments.settings import Tuning
from recsys.experiments.sweeps import sweep_fm, sweep_recipe
from recsys.experiments.tuning import Tuned, tune_fm, tune_recipe
from recsys.progress import Progress
from recsys.recommend.settings import Recipe
from recsys.settings import Settings, format_duration, is_duration
from recsys.ui import charts, links, score, state, work
from recsys.ui.fm.state import FM, subject
from recsys.ui.runs import show_differences, verdict
from recsys.ui.tables import download_table
from recsys.ui.text import Halt, markup
from recsys.ui.widgets import DURATION_STOPS, control, linked, values_of
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import Job, find_job, forget_job, start_job

_SUBJECTS = ["Recipe", "Factorization machine"]
_TUNING = links.Slot("tuning", Tuning)
_SWEPT = 9
Points = Sequence[Mapping[str, Any]]


def sweep(dataset: Dataset, recipe: Recipe) -> None:
    machine = subject()
    fm = machine.settings
    with st.container(horizontal=True, vertical_alignment="bottom"):
        is_fm = _subject() == _SUBJECTS[1]
        settings: Settings = fm if is_fm else recipe
        paths = _parameters(fm, "training") if is_fm else _parameters(recipe, "")
        path = st.selectbox(
            "Parameter", list(paths), format_func=paths.__getitem__, **linked("sweep", list(paths))
        )
    field = settings.field_at(path)
    spell = format_duration if is_duration(field) else _spell
    options = [value for value in values_of(field) if path != "chunk_size" or value >= 100]
    spread = np.linspace(0, len(options) - 1, _SWEPT).round().astype(int)
    default = [options[at] for at in dict.fromkeys(spread)]
    chosen = st.multiselect("Values", options, default, format_func=spell, key=f"values {path}")
    values = tuple(value for value in options if value in chosen)

    def run(progress: Progress) -> Points:
        if is_fm:
            return sweep_fm(machine.rows, fm, path, values, progress)
        return sweep_recipe(dataset.log, recipe, path, values, score.HOLDOUT, progress)

    def draw(points: Points) -> None:
        rows = [{**point, "setting": spell(point["setting"])} for point in points]
        _sweep_chart(pd.DataFrame(rows), paths[path], "Validation log loss" if is_fm else "Score")

    data_id = machine.listing.id if is_fm else dataset.id
    inputs = (data_id, settings.replace_at(path, options[0]), path, values)
    points = _on_request("Sweep", inputs, run, draw)
    if points:
        draw(points)
        rows = [{**point, "setting": spell(point["setting"])} for point in points]
        download_table("sweep", lambda: pa.Table.from_pylist(rows))


def tune(dataset: Dataset, recipe: Recipe) -> None:
    machine, tuning = subject(), _TUNING.get()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        is_fm = _subject() == _SUBJECTS[1]
        control(_TUNING, "budget", stops=DURATION_STOPS[:9])
    st.caption(
        "Optuna searches on an inner validation period. The result is then checked on a later "
        "period that the search never saw. Stop keeps the best so far."
    )

    def run(progress: Progress) -> Tuned[Any]:
        if is_fm:
            return tune_fm(machine.rows, machine.settings, tuning, progress)
        return tune_recipe(dataset.log, recipe, tuning, score.HOLDOUT, progress)

    def draw(points: Points) -> None:
        _trial_chart(pd.DataFrame(points), "log loss" if is_fm else "score")

    # The search outlives the controls, so that its result is still here after "Apply best".
    data_id = machine.listing.id if is_fm else dataset.id
    tuned: Tuned[Any] = _on_request("Tune", (data_id, is_fm), run, draw)
    verdict("the best trial", tuned.gain, "the start")
    current = machine.settings if is_fm else recipe
    with st.container(horizontal=True, vertical_alignment="center"):
        apply = FM.set if is_fm else state.restore_recipe
        st.button("Apply best", on_click=apply, args=[tuned.best], disabled=current == tuned.best)
        moved = "" if current in (tuned.start, tuned.best) else " The controls have moved since."
        st.write(
            markup(
                t"On the later period the {tuned.measure} went from {tuned.before:.4f} to "
                t"{tuned.after:.4f}, after {len(tuned.trials):,} trials.{moved}"
            )
        )
    left, right = st.columns(2, gap="medium")
    with left:
        draw(tuned.trials)
    with right:
        show_differences(tuned.changes, ("Start", "Best"))


def _subject() -> str:
    return str(st.segmented_control("Of the", _SUBJECTS, required=True, **linked("the", _SUBJECTS)))


def _on_request(
    label: str, inputs: Hashable, run: Callable[[Progress], Any], draw: Callable[[Points], None]
) -> Any:
    """The result of work that a button starts, drawn live while it runs."""
    key = (label, inputs)

    def restart() -> None:
        forget_job(key)
        start_job(key, run)

    job: Job[Any] | None = find_job(key)
    if job and not job.is_done:
        work.follow(job, label, lambda: draw(list(job.points)) if job.points else None)
        raise Halt
    st.button(
        f"{label} again" if job else label, type="secondary" if job else "primary", on_click=restart
    )
    if not job or (job.is_stopped and label == "Tune"):
        raise Halt
    return job.points if job.is_stopped else job.result()


def _parameters(settings: Settings, owner: str, title: str = "") -> dict[str, str]:
    """The dotted path and title of everything that can be swept."""
    found: dict[str, str] = {}
    for name, field in type(settings.at(owner)).model_fields.items():
        path, value = f"{owner}.{name}".lstrip("."), getattr(settings.at(owner), name)
        if isinstance(value, Settings):
            found |= _parameters(settings, path, f"{field.title}: ")
        elif name == "matrices":
            for at, matrix in enumerate(value):
                found |= _parameters(settings, f"{path}.{at}", f"Matrix {matrix.name}: ")
        elif values_of(field) and name != "rule":
            found[path] = f"{title}{field.title}"
    return found


def _spell(value: Any) -> str:
    return f"{value:,.10g}" if type(value) in (int, float) else str(value).lower()


def _sweep_chart(frame: pd.DataFrame, title: str, measure: str) -> None:
    x = alt.X("setting:N", sort=list(frame["setting"]), title=title, axis=alt.Axis(labelAngle=0))
    if "seconds" in frame:
        base = alt.Chart(frame.assign(megabytes=frame["peak_bytes"] / 1e6), height=300)
        titles = {"seconds": "Build and recommend (s)", "megabytes": "Peak extra memory (MB)"}
        for column, (name, axis) in zip(st.columns(2), titles.items(), strict=True):
            column.altair_chart(
                base.mark_line(point=True).encode(x, alt.Y(f"{name}:Q", title=axis))
            )
        st.caption("Chunk size never changes a score. Memory is how much the process grew.")
        return
    base, scale = alt.Chart(frame, height=320).encode(x), alt.Scale(zero=False)
    band = base.mark_area(opacity=0.2).encode(
        alt.Y("low:Q", title=measure, scale=scale), y2="high:Q"
    )
    tooltip = [alt.Tooltip(f"{name}:Q", format=".4f") for name in ("value", "low", "high")]
    st.altair_chart(band + base.mark_line(point=True).encode(y="value:Q", tooltip=tooltip))
    best = frame.sort_values("value", ascending=measure != "Score")["setting"].iloc[0]
    st.caption(markup(t"The best here is {best}. The band is the 95% interval."))


def _trial_chart(trials: pd.DataFrame, measure: str) -> None:
    figure = go.Figure()
    figure.add_scatter(
        x=trials["trial"], y=trials["value"], mode="markers", name="Trial", marker_color=charts.GREY
    )
    figure.add_scatter(
        x=trials["trial"],
        y=trials["best"],
        mode="lines",
        name="Best so far",
        line={"shape": "hv", "color": charts.BLUE},
    )
    charts.show_curves(figure, "Trial", f"Inner validation {measure}", 320)
