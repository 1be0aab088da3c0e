"""A report as one HTML file that opens offline."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
lazy import jinja2
lazy from plotly.subplots import make_subplots

from recsys.data.log import EventLog
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.experiments.scoreboard import Scoreboard
from recsys.fm.objectives.base import Objective
from recsys.ingest.receipt import make_receipt
from recsys.recommend.settings import Recipe
from recsys.sources.neighbours import NeighbourMatrix

_NEIGHBOURS_SHOWN = 10


def report_html(
    title: str,
    log: EventLog,
    recipe: Recipe,
    matrix: NeighbourMatrix | None,
    items: Sequence[int],
    board: Scoreboard | None = None,
    fm: tuple[Objective, Sequence[Mapping[str, Any]]] | None = None,
) -> str:
    """`matrix` is the recipe's main one, if it has any. `board` has its scores."""
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(source)
        .render(
            title=title,
            data=make_receipt(log).summary,
            recipe=recipe,
            settings=recipe.model_dump(mode="json"),
            titles=METRIC_TITLES,
            board=board,
            scores=board.rows() if board else [],
            neighbours=_neighbours(log, matrix, items) if matrix is not None else {},
            fm_chart=_curves(*fm) if fm else "",
            fm_measures=fm[0].curves.values() if fm else (),
        )
    )


def _neighbours(
    log: EventLog, matrix: NeighbourMatrix, items: Sequence[int]
) -> dict[str, list[tuple[str, float]]]:
    catalogue, neighbours = log.catalogue, {}
    for item, label in zip(items, catalogue.labels(np.array(items, int)), strict=True):
        codes, weights = (part[:_NEIGHBOURS_SHOWN] for part in matrix.row(item))
        neighbours[label] = list(zip(catalogue.labels(codes), weights.tolist(), strict=True))
    return neighbours


def _curves(objective: Objective, curve: Sequence[Mapping[str, Any]]) -> str:
    """The FM's curves, with Plotly's code inside."""
    figure, epochs = make_subplots(cols=len(objective.curves)), [point["epoch"] for point in curve]
    for column, (name, measure) in enumerate(objective.curves.items(), 1):
        for rows, colour in (("training", "#0072B2"), ("validation", "#E69F00")):
            values = [point.get(f"{rows}_{name}") for point in curve]
            style = {"name": rows, "line_color": colour, "showlegend": column == 1}
            figure.add_scatter(x=epochs, y=values, mode="lines", row=1, col=column, **style)
        figure.update_yaxes(title=measure.title, col=column)
    figure.update_xaxes(title="Epoch").update_layout(template="simple_white", margin={"t": 10})
    options = {"full_html": False, "default_height": 340, "config": {"displayModeBar": False}}
    return str(figure.to_html(include_plotlyjs=True, div_id="fm-curves", **options))
