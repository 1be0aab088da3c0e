"""Colours and chart shapes that pages share."""

from collections.abc import Iterable, Sequence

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


def ranked_bars(
    labels: Sequence[str],
    values: Sequence[float],
    title: str,
    number_format: str = ",.3~r",
    *,
    label_width: int = 240,
) -> alt.Chart:
    """Horizontal bars in the order given."""
    bars = alt.Chart(pd.DataFrame({"label": labels, "value": values})).mark_bar(color=BLUE)
    chart: alt.Chart = bars.encode(
        alt.X("value:Q", title=title, axis=alt.Axis(tickCount=5)),
        alt.Y(
            "label:N",
            sort=in_order(labels),
            title=None,
            axis=alt.Axis(labelLimit=label_width, labelOverlap=False),
        ),
        tooltip=[
            alt.Tooltip("label:N", title="Name"),
            alt.Tooltip("value:Q", title=title, format=number_format),
        ],
    )
    return chart.properties(height=alt.Step(22))


def show_curves(figure: go.Figure, x_title: str, y_title: str, height: int) -> None:
    """Draw curves that grow while work runs, under their legend."""
    figure.update_layout(
        xaxis_title=x_title,
        yaxis_title=y_title,
        height=height,
        margin={"t": 10, "b": 10},
        legend={"orientation": "h", "y": 1.1},
        showlegend=True,
    )
    st.plotly_chart(figure, config={"displayModeBar": False})
