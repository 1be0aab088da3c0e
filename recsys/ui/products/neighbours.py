"""An item's neighbours in one matrix, as a list and a graph."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.core.memory import format_bytes
from recsys.core.progress import Progress
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.recommend.learning import sampled
from recsys.recommend.scorers.shortfalls import require_neighbours
from recsys.recommend.settings import Recipe
from recsys.sources.base import ItemSource
from recsys.sources.covisit import associations, tables
from recsys.sources.covisit.source import Covisitation
from recsys.sources.neighbours import NeighbourMatrix
from recsys.ui import sidebar
from recsys.ui.common import links, pickers, state
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import about, halt, plain, show_errors
from recsys.ui.common.widgets import folded
from recsys.ui.common.work import computed
from recsys.ui.lists import ranked
from recsys.ui.lists.graph import neighbour_graph
from recsys.ui.products import evidence, measures
from recsys.workspace.datasets import Dataset

_ORDERS = ("weight", *associations.MEASURES)
_HEIGHT, _RULES_SHOWN = 420, 40
_QUICK_TO_SCAN = 2_000_000  # Events. In a longer log, counting would slow every look-up.


def built_matrix(
    dataset: Dataset, recipe: Recipe, source: ItemSource, purpose: str = "matrix"
) -> NeighbourMatrix:
    def build(progress: Progress) -> NeighbourMatrix:
        return source.fit(sampled(dataset.log, recipe), recipe, progress)

    return computed(purpose, (dataset.id, recipe, source), build)


def show_neighbours(dataset: Dataset, recipe: Recipe) -> None:
    log = dataset.log
    if links.get("sort") in associations.MEASURES:
        _by_measure(log)
        return
    source = sidebar.matrix_controls(dataset)
    matrix, learned = built_matrix(dataset, recipe, source), sampled(log, recipe)
    require_neighbours(matrix, recipe, source, lambda: stats_of(learned))
    start, before = state.starting_recipe(), None
    if start != recipe and source.name in [each.name for each in start.item_sources]:
        before = built_matrix(dataset, start, start.item_source(source.name), "starting matrix")
    if not isinstance(source, Covisitation):
        _by_weight(log, learned, matrix, before, "")
        return
    _by_weight(log, learned, matrix, before, _build_facts(learned, recipe, source, matrix))
    if part := folded("Which of a session's pairs count"):
        with part, show_errors():
            evidence.pairs_of_session(log, recipe, source)


# A look-up redraws only its fragment. No job may be awaited in one: its Stop could not interrupt.
@st.fragment
@show_errors()
def _by_weight(
    log: EventLog,
    learned: EventLog,
    matrix: NeighbourMatrix,
    before: NeighbourMatrix | None,
    facts: str,
) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        item = pickers.item(log)
        if measures.chosen_measure("sort", _ORDERS) != "weight":
            st.rerun()
    catalogue, (codes, weights) = log.catalogue, matrix.row(item)
    _require_neighbours(codes.tolist())
    counts = (
        associations.together(learned, np.array([item]), codes)[0]
        if len(log) <= _QUICK_TO_SCAN
        else ()
    )
    places = ranked.places_of(catalogue, codes, weights, map(measures.in_sessions, counts))
    spec = ",.0f" if (weights % 1 == 0).all() else ".3f" if weights.max() <= 1 else ",.2f"
    places = [each._replace(figure=format(each.score, spec)) for each in places]
    if before is not None:
        places = ranked.with_changes(places, log.item_ids.take(before.row(item)[0]).to_pylist())
    left, right = st.columns([9, 11], gap="medium")
    with left:
        ranked.ranked_list("Neighbours", places, opens=ranked.stay_with_item, height=_HEIGHT)
    with right:
        neighbour_graph(matrix, catalogue, item)
    if said := ("" if before is None else ranked.changes_in_words(places) + " ") + facts:
        st.caption(plain(said))
    own = catalogue.labelled("item", np.full(len(codes), item))
    _offer_more(
        learned, item, pa.table(own | catalogue.labelled("neighbour", codes) | {"weight": weights})
    )
    if part := folded("The matrix among chosen items"):
        with part:
            evidence.heat_map(matrix, log, item)


def _by_measure(log: EventLog) -> None:
    """These count whole sessions, so no recipe acts on them."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        item = pickers.item(log)
        order = measures.chosen_measure("sort", _ORDERS)
        together = associations.co_occurrence_of(log, item)
        # Three sessions, unless the item shares no neighbour with so many.
        least = measures.min_sessions(
            min(3, int(together.counts[together.items != item].max(initial=1)))
        )
    table = associations.associates(log, item, order, least, _RULES_SHOWN)
    _require_neighbours(places := measures.rule_places(table, order, ["neighbour"]))
    prices = (
        ranked.price_of(log.catalogue, pickers.code_of(log, each.items[0].id)) for each in places
    )
    places = [each._replace(price=price) for each, price in zip(places, prices, strict=True)]
    ranked.ranked_list("Neighbours", places, opens=ranked.stay_with_item, height=_HEIGHT)
    _offer_more(log, item, table)


def _offer_more(log: EventLog, item: int, table: pa.Table) -> None:
    table = table.add_column(0, "rank", pa.array(np.arange(1, len(table) + 1)))
    download_table("item-neighbours", lambda: table)
    if part := folded("The sessions behind a neighbour"):
        with part:
            evidence.sessions_behind(log, item, table["neighbour"].to_pylist())


def _build_facts(
    log: EventLog, recipe: Recipe, source: Covisitation, matrix: NeighbourMatrix
) -> str:
    lost = tables.left_out(log, source.on(log, recipe))
    roughly = "about " if lost.is_sampled and lost.pairs_by_time else ""
    return (
        f"Built in {about(matrix.cost.seconds)} and {format_bytes(matrix.working_bytes)}, "
        f"in {matrix.steps:,} chunk{'s' * (matrix.steps != 1)}. "
        f"The time window leaves out {roughly}{lost.pairs_by_time:.1%} of pairs, and the limit "
        f"on a session's last events {lost.events_by_last:.1%} of events."
    )


def _require_neighbours(found: Sequence[object]) -> None:
    if not found:
        halt("This item has no neighbours here. Loosen the limits, or choose another item.")
