"""The graph of an item, its neighbours, and theirs."""

import html
import textwrap

import numpy as np
import plotly.graph_objects as go

from recsys.data.catalogue import Catalogue
from recsys.sources.neighbours import NeighbourMatrix
from recsys.ui.common.charts import BLUE, GREY, ORANGE, SKY

_INNER, _OUTER = 8, 2
_LONGEST_LABEL = 44


def neighbour_graph(matrix: NeighbourMatrix, catalogue: Catalogue, item: int) -> go.Figure:
    """Two rings around the item. A point's `customdata` is its item's code."""
    inner = matrix.row(item)[0][:_INNER].tolist()
    turns = {code: at / len(inner) for at, code in enumerate(inner)}
    rings = {item: 0} | dict.fromkeys(inner, 1)
    for parent in inner:
        fresh = [code for code in matrix.row(parent)[0].tolist() if code not in rings][:_OUTER]
        for side, code in zip((-1, 1), fresh, strict=False):
            rings[code], turns[code] = 2, turns[parent] + side / (4 * _INNER)
    place = {code: ring * np.exp(2j * np.pi * turns.get(code, 0)) for code, ring in rings.items()}

    figure = go.Figure()
    for source in (*inner, item):
        neighbours, weights = matrix.row(source)
        for rank, (target, weight) in enumerate(zip(neighbours.tolist(), weights, strict=True)):
            is_spoke = target in place and abs(turns.get(target, 9) - turns.get(source, 0)) < 0.05
            if (target in inner and (source == item or rank < 3)) or (is_spoke and source != item):
                ends = np.array([place[source], place[target]])
                share = weight / weights[0] if weight > 0 else 0  # EASE's may be negative.
                line = {"width": 1 + 5 * share, "color": BLUE if source == item else GREY}
                opacity = 0.6 if source == item else 0.25
                figure.add_scatter(
                    x=ends.real,
                    y=ends.imag,
                    mode="lines",
                    line=line,
                    opacity=opacity,
                    hoverinfo="skip",
                )

    points, labels = np.array(list(place.values())), catalogue.labels(np.array(list(place)))
    figure.add_scatter(
        x=points.real,
        y=points.imag,
        mode="markers+text",
        text=[_wrapped(label) for label in labels],
        textposition=["bottom center" if point.imag < -0.1 else "top center" for point in points],
        hovertext=[html.escape(label, quote=False) for label in labels],
        hoverinfo="text",
        customdata=[[code] for code in place],
        marker={
            "size": [(30, 22, 14)[ring] for ring in rings.values()],
            "color": [(ORANGE, BLUE, SKY)[ring] for ring in rings.values()],
            "opacity": 1,
        },
    )
    axis = {"visible": False, "fixedrange": True, "range": [-2.5, 2.5]}
    margin = dict.fromkeys("lrtb", 0)
    return figure.update_layout(showlegend=False, height=470, margin=margin, xaxis=axis, yaxis=axis)


def _wrapped(label: str) -> str:
    """Plotly reads tags in text, so the label is escaped."""
    lines = textwrap.wrap(label[:_LONGEST_LABEL], _LONGEST_LABEL // 2)
    return "<br>".join(html.escape(line, quote=False) for line in lines)
