"""What is in the log."""

from copy import deepcopy
from functools import partial
from itertools import count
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
from recsys.ui.data import shapes
from recsys.ui.lists.ranked import places_of, ranked_list
from recsys.workspace.datasets import DEMO, Dataset

_SHOWN_VALUES, _TOP_ITEMS = 12, 10
_LIKELY_COLUMNS = ("gender", "category", "brand", "platform", "country")


def show_overview(dataset: Dataset) -> None:
    log, facts = dataset.log, _facts_of(dataset)
    _totals(dataset, facts)
    _suitability(dataset, facts)
    _charts(log, facts, _time_zone(log) if log.has_time else "UTC")
    _conversion_by_column(dataset)


def _time_zone(log: EventLog) -> str:
    zones, about = time_zones(log.time_zone), "The zone of the days and hours shown."
    return str(st.sidebar.selectbox("Time zone", zones, help=about, **linked("zone", zones)))


def _facts_of(dataset: Dataset) -> Overview:
    log = dataset.log
    return computed(
        "overview",
        dataset.id,
        lambda tell: log.memo.get("overview", lambda: overview_of(log, tell)),
    )


def _totals(dataset: Dataset, facts: Overview) -> None:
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


def _suitability(dataset: Dataset, facts: Overview) -> None:
    """Whether co-visitation has anything to learn from, in plain words."""
    moves = f"{facts.recurring_steps:.0%} of the transitions from one item to the next"
    if facts.is_sparse:
        st.warning(
            markup(
                t"This log is too sparse for co-visitation to help much: only {moves} occur in "
                t"more than one session, so most neighbours are accidents. Load more sessions or a "
                t"longer period, or choose a coarser column, such as the category, as the item."
            )
        )
        return
    text = f"Co-visitation has enough to learn from: {moves} occur in more than one session."
    demo = " This shop is synthetic; add your own log under Import."
    st.caption(text + demo if dataset.id == DEMO else text)


def _charts(log: EventLog, facts: Overview, zone: str) -> None:
    # Kept, because Altair takes longer to check the charts than the rest of the page takes.
    specs = log.memo.get(("overview charts", zone), partial(_chart_specs, log, facts, zone))
    places = (column for _ in count() for column in st.columns(2, gap="medium"))
    for at, (title, spec) in enumerate(specs):
        (place := next(places)).markdown(markup(t"**{title}**"))
        place.vega_lite_chart(spec=deepcopy(spec), width="stretch")
        if at == 0:
            with next(places):
                _top_items(log, facts)


def _top_items(log: EventLog, facts: Overview) -> None:
    codes = facts.top_items[:_TOP_ITEMS]
    places = places_of(log.catalogue, codes, log.item_counts[codes].tolist())
    st.markdown("**Top items, by their events**")
    places = [each._replace(figure=f"{each.score:,}") for each in places]
    ranked_list("Top items", places, measure="Events", height=320)


def _chart_specs(log: EventLog, facts: Overview, zone: str) -> list[tuple[str, dict[str, Any]]]:
    drawn: dict[str, alt.TopLevelMixin] = {}
    if log.has_time:
        drawn["Events over time"] = shapes.over_time(facts, zone)
    if np.count_nonzero(facts.sessions_with[: ORDER + 1]) > 1:
        drawn["From click to order"] = shapes.funnel(facts, log.n_sessions)
    drawn[f"The long tail: {_head_share(facts)}"] = shapes.long_tail(facts)
    drawn["Session lengths"] = shapes.session_lengths(facts)
    if log.has_time:
        drawn["Hour and weekday"] = shapes.by_hour_and_weekday(facts, zone)
    return [(title, chart.to_dict(validate=False)) for title, chart in drawn.items()]


def _conversion_by_column(dataset: Dataset) -> None:
    log = dataset.log
    if not (columns := _columns(log)):
        st.caption("Add a product or user table under Import to see conversion by its columns.")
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
