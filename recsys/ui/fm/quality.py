"""How good a model is."""

import altair as alt
import pandas as pd
import streamlit as st

from recsys.fm.report import FmReport, Judgement
from recsys.ui.common.charts import BLUE, GREEN, GREY, ORANGE
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import plain

_NAMES = {"model": "This model", "linear": "Linear model", "lightgbm": "LightGBM"}
_NAMES |= {"base_rate": "Base rate"}
_COLOURS = {"orange": ORANGE, "blue": BLUE, "green": GREEN, "gray": GREY}


def verdict(report: FmReport) -> None:
    """Whether it beats its rivals, the columns that would have leaked, and reasons for doubt."""
    reasons = report.preparation.left_out
    leaks = [f"'{name}' was left out. {reasons[name]}" for name in report.preparation.leaks]
    doubts = [*leaks, *report.warnings]
    wins = not doubts and all(gain.low > 0 for gain in report.gains.values())
    if findings := report.findings:
        (st.success if wins else st.info)(plain(" ".join(findings)))
    if doubts:
        st.warning("  \n".join(map(plain, doubts)))


def figures(report: Judgement) -> None:
    """Each measure, the headline one with its interval."""
    for name, measure in report.objective.measures.items():
        is_headline = name == report.objective.headline
        st.metric(
            measure.title,
            f"{report.model.figures[name]:,.{report.digits}f}",
            delta_description=(is_headline and _interval(report, "model", "95%: ")) or None,
            help=plain(measure.meaning),
        )


def beside_baselines(report: FmReport) -> None:
    measures = report.objective.measures
    table = pd.DataFrame(
        {"model": name, **getattr(report, key).figures, "interval": _interval(report, key)}
        for key, name in _NAMES.items()
        if getattr(report, key)
    )
    columns = {name: Shown(each.title, f",.{report.digits}f") for name, each in measures.items()}
    interval = Shown(f"95% interval of the {measures[report.objective.headline].title}")
    wrapped_table(table, {"model": Shown("Model"), **columns, "interval": interval})
    linear = "The linear model has no factors, so the gap to it is what interactions give."
    part = report.preparation.judged_part
    st.caption(plain(f"All on the {part} rows. {linear if report.linear else ''}"))
    charts(report)


def charts(report: Judgement) -> None:
    if not (
        drawn := {n: c for n, c in report.objective.charts.items() if n in report.model.charts}
    ):
        return
    for column, name in zip(st.columns(len(drawn)), drawn, strict=True):
        column.altair_chart(_chart(report, name), height=300)
    keys = zip(_COLOURS, _NAMES.items(), strict=True)
    shown = [f":{colour}[**━━**] {name}" for colour, (key, name) in keys if getattr(report, key)]
    st.markdown(" &emsp; ".join(shown))
    st.caption(plain(" ".join(chart.note for chart in drawn.values() if chart.note)))


def _interval(report: Judgement, key: str, lead: str = "") -> str:
    ends = report.bounds.get(key, ())
    return lead + " to ".join(f"{end:,.{report.digits}f}" for end in ends) if ends else ""


def _chart(report: Judgement, name: str) -> alt.LayerChart:
    chart = report.objective.charts[name]
    points = pd.DataFrame(
        [
            (label, *xy)
            for key, label in _NAMES.items()
            for xy in getattr(getattr(report, key), name, ())
        ],
        columns=["model", "x", "y"],
    ).reset_index()
    colours = alt.Scale(domain=list(_NAMES.values()), range=list(_COLOURS.values()))
    y_format, scale = (
        chart.y_format or chart.number_format,
        alt.Scale(zero=not chart.is_diagonal_ideal),
    )
    lines = alt.Chart(points).mark_line(point=chart.is_diagonal_ideal, strokeWidth=2.5)
    layers = [
        lines.encode(
            alt.X("x:Q", title=chart.x_title, scale=scale).axis(
                format=chart.number_format, tickCount=5
            ),
            alt.Y("y:Q", title=chart.y_title, scale=scale).axis(format=y_format, tickCount=5),
            alt.Color("model:N", scale=colours, legend=None),
            order="index:Q",
            tooltip=[
                alt.Tooltip("model:N", title="Model"),
                alt.Tooltip("x:Q", title=chart.x_title, format=chart.number_format),
                alt.Tooltip("y:Q", title=chart.y_title, format=y_format),
            ],
        )
    ]
    if chart.is_diagonal_ideal:
        ends = [points[["x", "y"]].to_numpy().min(), points[["x", "y"]].to_numpy().max()]
        ideal = alt.Chart(pd.DataFrame({"x": ends, "y": ends}))
        layers.append(ideal.mark_line(color=GREY, strokeDash=[5, 4]).encode(x="x:Q", y="y:Q"))
    return alt.LayerChart(layer=layers, title=chart.title)
