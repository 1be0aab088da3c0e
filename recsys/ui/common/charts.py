"""Colours and chart shapes that pages share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import altair as alt
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

# Altair would check each part of a chart as it is made, and then the whole chart once more.
alt.utils.schemapi.disable_debug_mode()

BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C8C8C",
)  # fmt: skip
"""Okabe and Ito's palette, which is safe for colour-blind eyes."""

HEAT = alt.Scale(
    range=["rgba(30, 130, 200, 0.07)", "rgb(30, 130, 200)"], interpolate="rgb", zero=True
)
"""Weak cells fade into the page, whether that is light or dark."""


def in_order(labels: Iterable[str]) -> list[str]:
    """An axis's order. Left to the data, it would keep the old order when the data changes."""
    return list(dict.fromkeys(labels))


def label_axis(labels: Iterable[str], width: int = 240) -> alt.Y:
    """The column `label`, from the top down in the order given."""
    axis = alt.Axis(labelLimit=width, labelOverlap=False)
    return alt.Y("label:N", sort=in_order(labels), title=None, axis=axis)


def ranked_bars(
    labels: Iterable[str],
    values: Iterable[float],
    title: str,
    number_format: str = ",.3~r",
    *,
    label_width: int = 240,
    tips: Mapping[str, tuple[Iterable[float], str]] = frozendict(),
) -> alt.Chart:
    """Horizontal bars, orange below zero. `tips` are more values to show, with their formats."""
    frame = pd.DataFrame({"label": list(labels), "value": list(values)})
    tooltip = [
        alt.Tooltip("label:N", title="Name"),
        alt.Tooltip("value:Q", title=title, format=number_format),
    ]
    for name, (more, spec) in tips.items():
        frame[name] = list(more)
        tooltip.append(alt.Tooltip(f"{name}:Q", format=spec))
    chart: alt.Chart = alt.Chart(frame, mark="bar", height=alt.Step(22)).encode(
        alt.X("value:Q", title=title, axis=alt.Axis(tickCount=5)),
        label_axis(frame["label"], label_width),
        color=alt.when(alt.datum.value < 0).then(alt.value(ORANGE)).otherwise(alt.value(BLUE)),
        tooltip=tooltip,
    )
    return chart


def heat_map(
    cells: pd.DataFrame, order: list[str], titles: Sequence[str], *, is_narrow: bool = False
) -> alt.Chart:
    """Cells of a row, a column and a value. A narrow map has their titles only in its tooltip."""
    row, column, value = cells.columns
    axis = partial(alt.Axis, labelLimit=130 if is_narrow else 240, labelOverlap=False)
    scale, shown = alt.Scale(domain=order), [None] * 3 if is_narrow else titles
    chart: alt.Chart = alt.Chart(cells, mark="rect").encode(
        alt.X(f"{column}:N", scale=scale, title=shown[1], axis=axis(labelAngle=-45)),
        alt.Y(f"{row}:N", scale=scale, title=None, axis=axis()),
        alt.Color(f"{value}:Q", title=shown[2], scale=HEAT),
        tooltip=[
            alt.Tooltip(f"{row}:N", title=titles[0]),
            alt.Tooltip(f"{column}:N", title=titles[1]),
            alt.Tooltip(f"{value}:Q", title=titles[2], format=",.3~r"),
        ],
    )
    return chart


def show_curves(curves: list[go.Scatter], x_title: str, y_title: str, height: int) -> None:
    """Draw curves that grow while work runs, under their legend."""
    figure = go.Figure(curves).update_layout(
        xaxis_title=x_title,
        yaxis_title=y_title,
        height=height,
        margin={"t": 10, "b": 10},
        legend={"orientation": "h", "y": 1.1},
        showlegend=True,
    )
    show_figure(figure)


def show_figure(figure: go.Figure, **options: Any) -> None:
    st.plotly_chart(figure, config={"displayModeBar": False}, **options)
