"""The parts of the Overview page."""

from collections.abc import Callable, Hashable
from functools import partial

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from recsys.events.aliases import plain as plain_name
from recsys.events.log import USER, EventLog
from recsys.events.overview import Overview, conversion, in_bands, overview_of
from recsys.events.types import CART, MICROSECONDS, ORDER
from recsys.fm.columns import Column
from recsys.fm.derived import AGE_BAND, age_band
from recsys.progress import Progress
from recsys.ui import overview_charts as shapes
from recsys.ui.charts import ranked_bars
from recsys.ui.tables import download_table
from recsys.ui.text import about, plain
from recsys.ui.widgets import linked
from recsys.ui.work import computed
from recsys.ui.zones import time_zones
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_VALUES = 12
_LIKELY_COLUMNS = ("gender", "category", "brand", "platform", "country")


def facts_of(dataset: Dataset) -> Overview:
    return computed("overview", dataset.id, partial(overview_of, dataset.log))


def totals(dataset: Dataset, facts: Overview) -> None:
    log = dataset.log
    first, last = log.time_range
    figures = {
        "Events": f"{len(log):,}",
        "Sessions": f"{log.n_sessions:,}",
        "Items": f"{len(facts.popularity):,}",
        "Events a session": f"{len(log) / log.n_sessions:,.1f}",
        "Time span": about((last - first) / MICROSECONDS) if log.has_time else "unknown",
    }
    for column, (label, figure) in zip(st.columns(5), figures.items(), strict=True):
        column.metric(label, figure)


def verdict(dataset: Dataset, facts: Overview) -> None:
    """Whether co-visitation has anything to learn from, in plain words."""
    steps = f"{facts.recurring_steps:.0%} of the steps from one item to another"
    if facts.is_sparse:
        st.warning(
            f"This log is too sparse for co-visitation to help much: only {steps} are taken by "
            "more than one session, so most neighbours are accidents. Load more sessions or a "
            "longer period, or choose a coarser column, such as the category, as the item."
        )
        return
    text = f"Co-visitation has enough to learn from: {steps} are taken by more than one session."
    demo = " This shop is synthetic; add your own log on the Data page."
    st.caption(text + demo * (dataset.id == DEMO))


def charts(dataset: Dataset, facts: Overview) -> None:
    log, zones = dataset.log, time_zones(dataset.log.time_zone)
    zone_choice = linked("zone", zones)
    zone = st.session_state[zone_choice["key"]]

    def draw(title: str, make: Callable[..., alt.TopLevelMixin], *details: Hashable) -> None:
        # Altair takes longer to check a chart than the rest of the page takes.
        spec = log.memo.get(("overview", title, details), lambda: make(facts, *details).to_dict())
        st.markdown(f"**{title}**")
        st.vega_lite_chart(spec=dict(spec), width="stretch")

    parts = []
    if log.has_time:
        parts.append(partial(draw, "Events over time", shapes.over_time, zone))
    if np.count_nonzero(facts.sessions_with[: ORDER + 1]) > 1:
        parts.append(partial(draw, "From click to order", shapes.funnel, log.n_sessions))
    parts += [
        partial(draw, "Top items", partial(shapes.top_items, log=log)),
        partial(draw, f"The long tail: {_head_share(facts)}", shapes.long_tail),
        partial(draw, "Session lengths", shapes.session_lengths),
    ]
    if log.has_time:
        parts.append(partial(draw, "Hour and weekday", shapes.by_hour_and_weekday, zone))
    for start in range(0, len(parts), 2):
        for column, part in zip(st.columns(2, gap="medium"), parts[start:], strict=False):
            with column:
                part()
    if log.has_time:
        with column:
            st.selectbox("Time zone", zones, help="Of the days and hours shown.", **zone_choice)
    else:
        st.caption("This log has no times, so there are no charts of days and hours.")


def conversion_by_column(dataset: Dataset) -> None:
    log = dataset.log
    if not (columns := _columns(log)):
        st.caption("Add a product or user table on the Data page to see conversion by its columns.")
        return
    goals = [goal for goal in (ORDER, CART) if 0 < log.type_counts[goal] < len(log)]
    st.subheader("Conversion" if goals else "Sessions by column")
    name = st.selectbox(
        "By",
        columns,
        help="Any column of the log or its tables.",
        width=300,
        **linked("by", columns),
    )
    table = computed("conversion", (dataset.id, name), partial(_breakdown, log, name, goals))
    shown = table[:_SHOWN_VALUES]
    labels = shown["value"].tolist()
    left, right = st.columns(2, gap="medium")
    left.altair_chart(ranked_bars(labels, shown["sessions"].tolist(), "Sessions", ","))
    if goals:
        title = f"% of those sessions with {'an order' if goals[0] == ORDER else 'a cart'}"
        right.altair_chart(ranked_bars(labels, (100 * shown["rate"]).tolist(), title))
    rest = f" These are the {len(shown)} largest of {len(table):,}." * (len(table) > len(shown))
    st.caption(plain(f"A session counts under every value that its events have.{rest}"))
    download_table("conversion", lambda: pa.table(table), len(table))


def _head_share(facts: Overview) -> str:
    head = facts.popularity[: -(-len(facts.popularity) // 10)]
    return f"a tenth of the items has {head.sum() / facts.popularity.sum():.0%} of the events"


def _columns(log: EventLog) -> list[str]:
    """The likeliest to be of interest first."""

    def interest(name: str) -> tuple[bool, bool]:
        is_likely = any(word in plain_name(name) for word in _LIKELY_COLUMNS)
        return _is_id(name), not is_likely

    return [AGE_BAND] * bool(_age_column(log)) + sorted(log.column_names, key=interest)


def _is_id(name: str) -> bool:
    return name == USER or plain_name(name).endswith("id")


def _age_bands(ages: pa.DictionaryArray) -> pa.DictionaryArray:
    """The factorization machine's bands, from young to old."""
    young_first = age_band(Column.of_text([str(age) for age in range(100)])).text().unique()
    codes = pc.index_in(age_band(Column.of(ages.dictionary)).text(), young_first)
    return pa.DictionaryArray.from_arrays(codes.take(ages.indices), young_first)


def _age_column(log: EventLog) -> str | None:
    ages = (name for name in log.column_names if plain_name(name) in ("age", "나이", "연령"))
    return None if AGE_BAND in log.column_names else next(ages, None)


def _breakdown(log: EventLog, name: str, goals: list[int], progress: Progress) -> pd.DataFrame:
    if name == AGE_BAND and (age := _age_column(log)):
        bands = _age_bands(log.column(age))
    else:
        bands = None if _is_id(name) else in_bands(log.column(name))
    table = conversion(log, log.column(name) if bands is None else bands, [*goals, -1][0], progress)
    table = table.fillna({"value": "(missing)"})
    if bands is None:
        table = table.sort_values("sessions", ascending=False, kind="stable", ignore_index=True)
    if not goals:
        return table.drop(columns="converted")
    return table.assign(rate=table["converted"] / table["sessions"])
