"""Sweep one parameter, and what a sweep shares with a tuning."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.progress import Progress
from recsys.core.settings import Settings, Swept
from recsys.ui.common import work
from recsys.ui.common.fields import value_text, values_of
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import Halt, halt, markup
from recsys.ui.common.widgets import linked, multiselect
from recsys.ui.experiments.kinds import ModelKind, Points
from recsys.workspace.datasets import Listing
from recsys.workspace.fm_runs import open_data
from recsys.workspace.jobs import Job, find_job, forget_job, start_job

_SWEPT = 9


def sweep(kind: ModelKind, listing: Listing, settings: Settings, row: DeltaGenerator) -> None:
    paths = _parameters(settings, kind.searched)
    state, about = linked("sweep", list(paths)), "The setting to vary, while the others stay."
    path = row.selectbox(
        "Parameter", list(paths), format_func=paths.__getitem__, help=about, **state
    )
    spell = partial(value_text, settings.field_at(path))
    options, default = _choices(settings, path)
    about = "Each of these is tried and scored."
    chosen = multiselect(
        "Values",
        options,
        default,
        format_func=spell,
        key=f"values {path}",
        help=about,
        filter_mode="prefix",
    )
    if not (values := tuple(value for value in options if value in chosen)):
        halt("Choose the values to try.")

    scoring = kind.scoring()

    def rows_of(points: Points) -> Points:
        return [{**point, "setting": spell(point["setting"])} for point in points]

    def draw(points: Points) -> None:
        rows = rows_of(points)
        if diverged := ", ".join(row["setting"] for row in rows if row.get("diverged")):
            advice = "Lower the learning rate, or use AdaGrad."
            st.warning(markup(t"Training diverged at {diverged}, so there is no loss. {advice}"))
        if drawn := [row for row in rows if not row.get("diverged")]:
            _sweep_chart(pd.DataFrame(drawn), paths[path], kind.measure(settings), kind.is_loss)
        if drawn and "basis" in drawn[0]:
            st.caption(markup(t"The score is {scoring['goal'].title}, on {drawn[0]['basis']}."))

    def run(progress: Progress) -> Points:
        return kind.sweep(
            open_data(listing.id), settings, path, values, progress=progress, **scoring
        )

    inputs = (listing.id, settings.replace_at(path, values[0]), path, values, scoring)
    job = on_request("Sweep", inputs, run, draw)
    if job and (points := job.points if job.is_stopped else job.result()):
        if job.is_stopped:
            st.info(markup(t"Stopped after {len(points)} of {len(values)} values."))
        draw(points)
        download_table("sweep", lambda: pa.Table.from_pylist(rows_of(points)))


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
        f"{label} again" if job else label,
        help="Starts the search, which you can stop at any time.",
        type="secondary" if job else "primary",
        on_click=restart,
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


def _sweep_chart(frame: pd.DataFrame, title: str, measure: str, is_loss: bool) -> None:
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
    measure = f"Validation {measure}" if is_loss else measure.capitalize()
    band = base.mark_area(opacity=0.2).encode(
        alt.Y("low:Q", title=measure, scale=scale), y2="high:Q"
    )
    tooltip = [alt.Tooltip(f"{name}:Q", format=".4f") for name in ("value", "low", "high")]
    st.altair_chart(band + base.mark_line(point=True).encode(y="value:Q", tooltip=tooltip))
    best = frame.sort_values("value", ascending=is_loss)["setting"].iloc[0]
    st.caption(markup(t"The best here is {best}. The band is the 95% interval."))
