"""Sweep one parameter, and what a sweep shares with a tuning."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.core.settings import Settings, Swept, format_duration, is_duration
from recsys.experiments.sweeps import sweep_fm, sweep_recipe
from recsys.recommend.settings import Recipe
from recsys.ui.common import score, work
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import Halt, markup
from recsys.ui.common.widgets import linked, values_of
from recsys.ui.fm.state import PageData, open_page_data
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import Job, find_job, forget_job, start_job

_SUBJECTS = ["Recipe", "Factorization machine"]
_SWEPT = 9
Points = Sequence[Mapping[str, Any]]


def sweep_view(dataset: Dataset, recipe: Recipe) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        machine = chosen_machine()
        settings: Settings = machine.settings if machine else recipe
        paths = _parameters(settings, "training" if machine else "")
        path = st.selectbox(
            "Parameter", list(paths), format_func=paths.__getitem__, **linked("sweep", list(paths))
        )
    spell = format_duration if is_duration(settings.field_at(path)) else _spell
    options, default = _choices(settings, path)
    chosen = st.multiselect(
        "Values",
        options,
        default,
        format_func=spell,
        key=f"values {path}",
        select_all=False,
        filter_mode="prefix",
    )
    values = tuple(value for value in options if value in chosen)
    if not values:
        st.info("Choose the values to try.")
        return

    def run(progress: Progress) -> Points:
        if machine:
            return sweep_fm(machine.rows, machine.settings, path, values, progress)
        return sweep_recipe(dataset.log, recipe, path, values, score.HOLDOUT, progress)

    def spelled(points: Points) -> Points:
        return [{**point, "setting": spell(point["setting"])} for point in points]

    def draw(points: Points) -> None:
        rows = spelled(points)
        if diverged := ", ".join(row["setting"] for row in rows if row.get("diverged")):
            advice = "Lower the learning rate, or use AdaGrad."
            st.warning(markup(t"Training diverged at {diverged}, so there is no loss. {advice}"))
        if drawn := [row for row in rows if not row.get("diverged")]:
            measure = f"Validation {machine.objective.loss_in_words}" if machine else "Score"
            _sweep_chart(pd.DataFrame(drawn), paths[path], measure)

    data_id = machine.listing.id if machine else dataset.id
    inputs = (data_id, settings.replace_at(path, values[0]), path, values)
    job = on_request("Sweep", inputs, run, draw)
    if job and (points := job.points if job.is_stopped else job.result()):
        if job.is_stopped:
            st.info(markup(t"Stopped after {len(points)} of {len(values)} values."))
        draw(points)
        download_table("sweep", lambda: pa.Table.from_pylist(spelled(points)))


def chosen_machine() -> PageData | None:
    """The FM's data and settings, unless the recipe is chosen."""
    chosen = st.segmented_control("Of the", _SUBJECTS, required=True, **linked("the", _SUBJECTS))
    return open_page_data() if chosen == _SUBJECTS[1] else None


def on_request(
    label: str, inputs: Hashable, run: Callable[[Progress], Any], draw: Callable[[Points], None]
) -> Job[Any] | None:
    """The finished job, if any, of work that a button starts. It is drawn live while it runs."""
    key = (label, inputs)

    def restart() -> None:
        forget_job(key)
        start_job(key, run)

    job: Job[Any] | None = find_job(key)
    if job and not job.is_done:
        work.attend(job)
        work.follow_job(job, label, lambda: draw(list(job.points)) if job.points else None)
        raise Halt
    st.button(
        f"{label} again" if job else label, type="secondary" if job else "primary", on_click=restart
    )
    return job


def _choices(settings: Settings, path: str) -> tuple[list[Any], list[Any]]:
    """The values on offer, and those to begin with: an even spread, and the value in use."""
    options = _offered(settings, path)
    spread = np.linspace(0, len(options) - 1, _SWEPT).round().astype(int)
    chosen = [options[at] for at in dict.fromkeys(spread)]
    if type(in_use := settings.at(path)) in (int, float):
        return sorted({*options, in_use}), sorted({*chosen, in_use})
    return options, chosen


def _offered(settings: Settings, path: str) -> list[Any]:
    field = settings.field_at(path)
    return next((list(m.among) for m in field.metadata if isinstance(m, Swept)), values_of(field))


def _parameters(settings: Settings, owner: str) -> dict[str, str]:
    """The dotted path and title of everything that can be swept."""

    def heading(table: str) -> str:
        if table == owner:
            return ""
        if not table[-1].isdigit():
            return f"{settings.field_at(table).title}: "
        source = settings.at(table)
        return f"{'Matrix' if source.kind == 'matrix' else 'Source'} {source.name}: "

    return {
        path: f"{heading(path.rpartition('.')[0])}{field.title}"
        for path, field in settings.walk(owner)
        if _offered(settings, path) and not path.startswith("list_rules")
    }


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
