"""How good a model is, and what it was trained on."""

import altair as alt
import pandas as pd
import streamlit as st

from recsys.fm.model import FmModel
from recsys.fm.report import FmReport, Judgement
from recsys.ui.common.charts import BLUE, GREEN, GREY, ORANGE
from recsys.ui.common.tables import Shown, show_table
from recsys.ui.common.text import markup, plain
from recsys.ui.fm.state import PageData

_NAMES = {"model": "This model", "linear": "Linear model", "lightgbm": "LightGBM"}
_NAMES |= {"base_rate": "Base rate"}
_COLOURS = {"orange": ORANGE, "blue": BLUE, "green": GREEN, "gray": GREY}


def headline(report: Judgement) -> None:
    measures, linear = report.objective.measures, report.linear
    for column, (name, measure) in zip(st.columns(len(measures)), measures.items(), strict=True):
        own = report.model.figures[name]
        column.metric(
            measure.title,
            f"{own:.3f}",
            f"{own - linear.figures[name]:+z.3f} vs linear" if linear else None,
            delta_color="normal" if measure.is_better_high else "inverse",
            help=plain(measure.meaning),
        )
    if ends := report.bounds.get("model"):
        title = measures[report.objective.headline].title
        interval = f"The 95% interval of the {title} is {ends.low:.3f} to {ends.high:.3f}."
        st.write(plain(" ".join([interval, *report.findings])))


def footnote(model: FmModel) -> None:
    """What was predicted, and how."""
    report, task = model.report, model.settings.task
    preparation, used, rows = report.preparation, report.training, report.preparation.rows
    rows_are = {
        f" The rows are filtered by {', '.join(r.column for r in task.filters)}.": task.filters,
        f" They are a {task.sample:.1%} sample.": task.sample < 1,
        f" Each event has {task.drawn_negatives} random negative(s).": task.drawn_negatives,
        f" Left out as personal: {', '.join(preparation.private)}.": preparation.private,
    }
    method = f"by {used.optimiser}"
    if used.learning_rate:
        method += f" with rate {used.learning_rate:g} and factor penalty {used.factor_penalty:g}"
    judged = (
        f"{rows[preparation.judged_part]:,} rows: {preparation.test_split or preparation.split}"
    )
    rows_are[f" Then trained on all {report.learned_rows:,} rows."] = bool(model.checkpoint)
    st.caption(
        plain(
            f"{preparation.question}. Learned from {rows['training']:,} rows {method}; "
            f"kept epoch {report.epoch:.4g}. Judged on {judged}."
            + "".join(sentence for sentence, applies in rows_are.items() if applies)
        )
    )


def warnings(report: FmReport) -> None:
    """The columns that would have leaked, and every reason for doubt."""
    reasons = report.preparation.left_out
    leaks = [f"'{name}' was left out. {reasons[name]}" for name in report.preparation.leaks]
    if lines := [*leaks, *report.warnings]:
        st.warning("  \n".join(map(plain, lines)))


def quality(data: PageData, model: FmModel) -> None:
    report = model.report
    headline(report)
    charts(report)
    measures = report.objective.measures
    table = pd.DataFrame(
        {"model": name, **getattr(report, key).figures, **_interval(report, key)}
        for key, name in _NAMES.items()
        if getattr(report, key)
    )
    columns = {name: Shown(each.title, ".4f", each.meaning) for name, each in measures.items()}
    interval = Shown(f"95% interval of the {measures[report.objective.headline].title}")
    show_table(table, {"model": Shown("Model"), **columns, "interval": interval})
    linear = "The linear model has no factors, so the gap to it is what interactions give."
    part = report.preparation.judged_part
    st.caption(plain(f"All on the {part} rows. {linear if report.linear else ''}"))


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


def _interval(report: Judgement, key: str) -> dict[str, str]:
    return {"interval": f"{b.low:.4f} to {b.high:.4f}"} if (b := report.bounds.get(key)) else {}


def fields(data: PageData, model: FmModel) -> None:
    preparation = model.report.preparation
    table = pd.DataFrame([field.model_dump(exclude={"group"}) for field in preparation.fields])
    unseen = "Held-out rows with a value that training never saw. They still score."
    columns = {
        "name": Shown("Column"),
        "kind": Shown("Read as"),
        "features": Shown("Features", ",.0f", "How many distinct values or bins it has."),
        "unseen": Shown("Unseen", ",.0f", unseen),
        "missing": Shown("Missing", ",.0f", "Held-out rows with no value. They still score."),
    }
    left, right = st.columns([3, 2])
    with left:
        st.subheader("Columns in the model")
        show_table(table, columns)
    right.subheader("Left out")
    for name, reason in preparation.left_out.items():
        right.markdown(markup(t"**{name}**: {reason}"))
    right.subheader("Rows")
    for part, count in preparation.rows.items():
        positives = preparation.positive_rows.get(part)
        share = f", of which {positives / count:.1%} are positive" if positives else ""
        right.write(plain(f"{part.title()}: {count:,}{share}."))
    if count := preparation.past_cutoff:
        right.write(
            markup(t"In no part: {count:,} of sessions that ran into the next part's period.")
        )
    if count := preparation.unlabelled:
        right.write(markup(t"Not used: {count:,} without a label."))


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
