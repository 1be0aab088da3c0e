"""The parts of the Overview page."""

from copy import deepcopy
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from recsys.core.progress import Progress
from recsys.data.log import USER, EventLog
from recsys.data.overview import Overview, conversion, in_bands, overview_of
from recsys.data.types import CART, MICROSECONDS, ORDER
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import AGE_BAND, age_band
from recsys.ingest.aliases import name_key
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import about, markup
from recsys.ui.common.widgets import linked, metrics
from recsys.ui.common.work import computed
from recsys.ui.common.zones import time_zones
from recsys.ui.overview import shapes
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_VALUES = 12
_LIKELY_COLUMNS = ("gender", "category", "brand", "platform", "country")


def time_zone(log: EventLog) -> str:
    zones = time_zones(log.time_zone)
    why = "The zone of the days and hours shown." if log.has_time else "This log has no times."
    state = linked("zone", zones)
    return str(
        st.selectbox("Time zone", zones, help=why, disabled=not log.has_time, width=220, **state)
    )


def facts_of(dataset: Dataset) -> Overview:
    log = dataset.log
    return computed(
        "overview",
        dataset.id,
        lambda tell: log.memo.get("overview", lambda: overview_of(log, tell)),
    )


def totals(dataset: Dataset, facts: Overview) -> None:
    log = dataset.log
    first, last = log.time_range
    seconds = (last - first) / MICROSECONDS
    span = f"{seconds / 86_400:,.0f} days" if seconds > 2 * 86_400 else about(seconds)
    figures = {
        "Events": f"{len(log):,}",
        "Sessions": f"{log.n_sessions:,}",
        "Items": f"{len(facts.popularity):,}",
        "Events a session": f"{len(log) / log.n_sessions:,.1f}",
        "Time span": span if log.has_time else "unknown",
    }
    metrics({label: (figure, None) for label, figure in figures.items()})


def suitability(dataset: Dataset, facts: Overview) -> None:
    """Whether co-visitation has anything to learn from, in plain words."""
    steps = f"{facts.recurring_steps:.0%} of the steps from one item to another"
    if facts.is_sparse:
        st.warning(
            markup(
                t"This log is too sparse for co-visitation to help much: only {steps} are taken by "
                t"more than one session, so most neighbours are accidents. Load more sessions or a "
                t"longer period, or choose a coarser column, such as the category, as the item."
            )
        )
        return
    text = f"Co-visitation has enough to learn from: {steps} are taken by more than one session."
    demo = " This shop is synthetic; add your own log on the Data page."
    st.caption(text + demo if dataset.id == DEMO else text)


def charts(log: EventLog, facts: Overview, zone: str) -> None:
    # Kept, because Altair takes longer to check the charts than the rest of the page takes.
    specs = log.memo.get(("overview charts", zone), partial(_chart_specs, log, facts, zone))
    for row in (specs[start : start + 2] for start in range(0, len(specs), 2)):
        for column, (title, spec) in zip(st.columns(len(row), gap="medium"), row, strict=True):
            column.markdown(markup(t"**{title}**"))
            column.vega_lite_chart(spec=deepcopy(spec), width="stretch")


def _chart_specs(log: EventLog, facts: Overview, zone: str) -> list[tuple[str, dict[str, Any]]]:
    drawn: dict[str, alt.TopLevelMixin] = {}
    if log.has_time:
        drawn["Events over time"] = shapes.over_time(facts, zone)
    if np.count_nonzero(facts.sessions_with[: ORDER + 1]) > 1:
        drawn["From click to order"] = shapes.funnel(facts, log.n_sessions)
    drawn["Top items"] = shapes.most_popular(facts, log)
    drawn[f"The long tail: {_head_share(facts)}"] = shapes.long_tail(facts)
    drawn["Session lengths"] = shapes.session_lengths(facts)
    if log.has_time:
        drawn["Hour and weekday"] = shapes.by_hour_and_weekday(facts, zone)
    return [(title, chart.to_dict(validate=False)) for title, chart in drawn.items()]


def conversion_by_column(dataset: Dataset) -> None:
    log = dataset.log
    if not (columns := _columns(log)):
        st.caption("Add a product or user table on the Data page to see conversion by its columns.")
        return
    goal = next((goal for goal in (ORDER, CART) if 0 < log.type_counts[goal] < len(log)), None)
    options = ["", *columns] if _is_id(columns[0]) else columns  # Ids make a dull first sight.
    name = st.selectbox(
        "**Sessions by**" if goal is None else "**Conversion by**",
        options,
        format_func=lambda option: option or "Choose a column",
        help="Any column of the log or its tables.",
        width=300,
        **linked("conversion", options),
    )
    if not name:
        return
    table = computed("conversion", (dataset.id, name), partial(_breakdown, log, name, goal))
    shown = table[:_SHOWN_VALUES].to_pydict()
    drawn = [shapes.bars(shown["value"], shown["sessions"], "Sessions", ",")]
    if goal is not None:
        title = f"% of those sessions with {'an order' if goal == ORDER else 'a cart'}"
        drawn.append(shapes.bars(shown["value"], [100 * r for r in shown["rate"]], title, ".1f"))
    for column, chart in zip(st.columns(len(drawn), gap="medium"), drawn, strict=True):
        column.altair_chart(chart)
    rest = f" These are the {_SHOWN_VALUES} largest of {len(table):,}."
    st.caption(
        "A session counts under each value that its events have."
        + (rest if len(table) > _SHOWN_VALUES else "")
    )
    download_table("conversion", lambda: table, len(table))


def _head_share(facts: Overview) -> str:
    head = facts.popularity[: -(-len(facts.popularity) // 10)]
    return f"a tenth of the items has {head.sum() / facts.popularity.sum():.0%} of the events"


def _columns(log: EventLog) -> list[str]:
    """The likeliest to be of interest first."""

    def interest(name: str) -> tuple[bool, bool]:
        is_likely = any(word in name_key(name) for word in _LIKELY_COLUMNS)
        return _is_id(name), not is_likely

    names = sorted(log.column_names, key=interest)
    return [AGE_BAND, *names] if _age_column(log) else names


def _is_id(name: str) -> bool:
    return name == USER or name_key(name).endswith("id")


def _age_bands(ages: pa.DictionaryArray) -> pa.DictionaryArray:
    """The factorization machine's bands, from young to old."""
    young_first = age_band(Column.of_text([str(age) for age in range(100)])).text().unique()
    codes = pc.index_in(age_band(Column.of(ages.dictionary)).text(), young_first)
    return pa.DictionaryArray.from_arrays(codes.take(ages.indices), young_first)


def _age_column(log: EventLog) -> str | None:
    ages = (name for name in log.column_names if name_key(name) in ("age", "나이", "연령"))
    return None if AGE_BAND in log.column_names else next(ages, None)


def _breakdown(log: EventLog, name: str, goal: int | None, progress: Progress) -> pa.Table:
    """Bands stay in their order; other values go from the most sessions to the fewest."""
    if name == AGE_BAND and (age := _age_column(log)):
        return conversion(log, _age_bands(log.column(age)), goal, progress)
    column = log.column(name)
    if not _is_id(name) and (bands := in_bands(column)) is not None:
        return conversion(log, bands, goal, progress)
    return conversion(log, column, goal, progress).sort_by([("sessions", "descending")])
