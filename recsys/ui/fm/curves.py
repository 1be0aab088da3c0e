"""The loss and the headline measure against the epoch: live, or as they ended."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from recsys.fm.model import FmModel
from recsys.fm.objectives.base import Objective
from recsys.ui.common.charts import BLUE, GREEN, GREY, ORANGE, PINK, SKY, show_figure
from recsys.ui.fm.state import PageData
from recsys.workspace.fm_runs import settings_of
from recsys.workspace.jobs import Job
from recsys.workspace.runs import Run, list_runs

Curve = Sequence[Mapping[str, Any]]

_EARLIER_COLOURS = (GREEN, PINK, SKY)


def live(data: PageData, job: Job[FmModel]) -> None:
    growing(data.objective, "fm curves", job, earlier_runs(data))


def growing(objective: Objective, key: str, job: Job[FmModel], others: Sequence[Run] = ()) -> None:
    if not (points := list(job.points)):
        return
    trial = points[-1]["trial"]
    # A replayed round of training starts its trials again, and goes on from the chosen one.
    by_epoch = {point["epoch"]: point for point in points if point["trial"] == trial}
    curve = [by_epoch[epoch] for epoch in sorted(by_epoch)]
    base_rate = {name: points[-1][f"base_rate_{name}"] for name in objective.curves}
    figure = _figure(objective, curve, base_rate, others)
    for earlier in range(1, int(trial)):
        tried = [point for point in points if point["trial"] == earlier]
        _add(figure, tried, "validation", f"Trial {earlier}", color=GREY, width=1)
    show_figure(figure, key=key)


def finished(model: FmModel, key: str = "fm curves", others: Sequence[Run] = ()) -> None:
    report, objective = model.report, model.objective
    figures = report.base_rate.figures
    figure = _figure(objective, report.curve, figures | {"loss": figures[objective.loss]}, others)
    for column, measure in enumerate(objective.curves, 1):
        marker = {"color": ORANGE, "size": 13, "symbol": "circle-open", "line": {"width": 3}}
        x, y = [report.epoch], [model.fit.point[f"validation_{measure}"]]
        options = {"name": "Chosen epoch", "legendgroup": "chosen", "showlegend": column == 1}
        figure.add_scatter(x=x, y=y, mode="markers", marker=marker, **options, row=1, col=column)
    show_figure(figure, key=key)


def earlier_runs(data: PageData) -> list[Run]:
    """Only runs that were judged on the same rows can be compared."""
    runs, own = ((run, settings_of(run)) for run in list_runs("fm", data.listing.id)), data.settings
    return [run for run, its in runs if its and its != own and its.task == own.task]


def _figure(
    objective: Objective, curve: Curve, base_rate: Mapping[str, Any], others: Sequence[Run]
) -> go.Figure:
    measures = objective.curves
    titles = [
        f"{m.title} ({'higher' if m.is_better_high else 'lower'} is better)"
        for m in measures.values()
    ]
    figure = make_subplots(cols=len(titles), subplot_titles=titles, horizontal_spacing=0.1)
    _add(figure, curve, "training", "Training", color=BLUE, width=2)
    _add(figure, curve, "validation", "Validation", color=ORANGE, width=3)
    level = {f"validation_{name}": base_rate[name] for name in measures}
    ends = [{"epoch": epoch, **level} for epoch in (0, curve[-1]["epoch"])]
    _add(figure, ends, "validation", "Base rate", color=GREY, dash="dash")
    for run, colour in zip(others, _EARLIER_COLOURS, strict=False):
        name = html.escape(f"Earlier: {run.name[:40]}", quote=False)
        _add(figure, run.curve, "validation", name, color=colour, width=1.5, dash="dot")
    figure.update_xaxes(title="Epoch", rangemode="tozero")
    figure.update_annotations(font_size=14)
    legend = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom"}
    margin = {"l": 0, "r": 0, "t": 30, "b": 0}
    return figure.update_layout(height=320, margin=margin, legend=legend, uirevision="kept")


def _add(figure: go.Figure, curve: Curve, part: str, name: str, **line: Any) -> None:
    keys = [key for key in curve[0] if key.startswith(part)] if curve else []
    for column, key in enumerate(keys, 1):
        figure.add_scatter(
            x=[point["epoch"] for point in curve],
            y=[point[key] for point in curve],
            mode="lines" if len(curve) > 1 else "markers",
            name=name,
            line=line,
            legendgroup=name,
            showlegend=column == 1,
            hovertemplate="epoch %{x:.3~g}: %{y:.4f}",
            row=1,
            col=column,
        )
