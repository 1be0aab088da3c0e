"""An item's neighbours in one matrix, as a list and a graph."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.arrays import Floats, Ints
from recsys.data.ids import codes_in
from recsys.data.log import EventLog
from recsys.recommend.learning import rows_of, sampled
from recsys.recommend.scorers.shortfalls import NothingToCount
from recsys.recommend.settings import Recipe
from recsys.sources.covisit import associations, tables
from recsys.sources.covisit.associations import Measure
from recsys.sources.covisit.matrix import chunk_count
from recsys.sources.covisit.source import Covisitation
from recsys.sources.neighbours import NeighbourMatrix
from recsys.ui import sidebar
from recsys.ui.common import pickers, state
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, plain, show_errors
from recsys.ui.common.widgets import folded
from recsys.ui.common.work import computed
from recsys.ui.lists import ranked
from recsys.ui.lists.graph import INNER_RING, neighbour_graph
from recsys.ui.products import evidence, measures
from recsys.workspace.datasets import Dataset

_ORDERS = ("weight", *associations.MEASURES)
_HEIGHT, _RULES_SHOWN = 420, 40
_QUICK_TO_SCAN = 2_000_000  # Events. In a longer log, counting would slow every look-up.


def show_neighbours(dataset: Dataset, recipe: Recipe) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        item = pickers.item(dataset.log)
        order = measures.chosen_measure("sort", _ORDERS)
    if order == "weight":
        _by_weight(dataset, recipe, item)
    else:
        _by_measure(dataset.log, item, order, row)


def _by_weight(dataset: Dataset, recipe: Recipe, item: int) -> None:
    log, source = dataset.log, sidebar.matrix_controls(dataset)

    def rows(purpose: str, settings: Recipe, items: Sequence[int]) -> NeighbourMatrix:
        build = partial(rows_of, log, settings, np.array(items, int), source.name)
        return computed(purpose, (dataset.id, settings, source.name, tuple(items)), build)

    first, learned = rows("row", recipe, [item]), sampled(log, recipe)
    codes, weights = first.row(item)
    places = _weighed(learned, item, codes, weights)
    start, notes = state.starting_recipe(), []
    if start != recipe and source.name in [each.name for each in start.item_sources]:
        with suppress(NothingToCount):
            before = rows("starting row", start, [item]).row(item)[0]
            places = ranked.with_changes(places, log.item_ids.take(before).to_pylist())
            notes.append(ranked.changes_in_words(places))
    left, right = st.columns([9, 11], gap="medium")
    with left:
        _show_list(places, "Weight")
    with right:
        ring = [item, *codes[:INNER_RING].tolist()]
        neighbour_graph(rows("graph's rows", recipe, ring), log.catalogue, item)
    notes.append("A weight is no plain count, so fewer shared sessions can rank higher.")
    if isinstance(source, Covisitation):
        notes.append(_build_facts(learned, recipe, source))
    st.caption(plain(" ".join(notes)))

    columns = log.catalogue.labelled("item", np.full(len(codes), item))
    columns |= log.catalogue.labelled("neighbour", codes)
    _offer_more(learned, item, pa.table(columns | {"weight": weights}))
    if isinstance(source, Covisitation) and (part := folded("Which of a session's pairs count")):
        with part, show_errors():
            evidence.pairs_of_session(log, recipe, source)
    if part := folded("The matrix among chosen items"):
        with part:
            chosen = pickers.items(log, "Items", [item, *codes.tolist()], 8)
            evidence.heat_map(rows("chosen rows", recipe, chosen), log, chosen)


def _weighed(log: EventLog, item: int, codes: Ints, weights: Floats) -> list[ranked.Place]:
    _require_neighbours(codes.tolist())
    reasons: Iterable[str] = ()
    if len(log) <= _QUICK_TO_SCAN:
        reasons = map(measures.in_sessions, associations.together(log, np.array([item]), codes)[0])
    is_whole = (weights % 1 == 0).all()
    spec = f",.{0 if is_whole else max(0, 2 - math.floor(math.log10(abs(weights).max())))}f"
    places = ranked.places_of(log.catalogue, codes, weights, reasons)
    return [each._replace(figure=format(each.score, spec)) for each in places]


def _by_measure(log: EventLog, item: int, order: Measure, row: DeltaGenerator) -> None:
    """These count whole sessions, so no recipe acts on them."""
    together = associations.co_occurrence_of(log, item)
    most = int(together.counts[together.items != item].max(initial=1))
    with row:
        least = measures.min_sessions(min(3, most))
    table = associations.associates(log, item, order, least, _RULES_SHOWN)
    _require_neighbours(places := measures.rule_places(table, order, ["neighbour"]))
    codes = together.items[
        codes_in(log.item_ids.take(together.items), table["neighbour"].combine_chunks())
    ]
    prices = (ranked.price_of(log.catalogue, code) for code in codes)
    places = [each._replace(price=price) for each, price in zip(places, prices, strict=True)]
    _show_list(places, measures.TITLES[order])
    _offer_more(log, item, table)


def _show_list(places: Sequence[ranked.Place], measure: str) -> None:
    opens = ranked.stay_with_item
    ranked.ranked_list("Neighbours", places, opens=opens, measure=measure, height=_HEIGHT)


def _offer_more(log: EventLog, item: int, table: pa.Table) -> None:
    table = table.add_column(0, "rank", pa.array(np.arange(1, len(table) + 1)))
    download_table("item-neighbours", lambda: table)
    if part := folded("The sessions behind a neighbour"):
        with part:
            evidence.sessions_behind(log, item, table["neighbour"].to_pylist())


def _build_facts(log: EventLog, recipe: Recipe, source: Covisitation) -> str:
    lost = tables.left_out(log, source.on(log, recipe))
    roughly = "about " if lost.is_sampled and lost.pairs_by_time else ""
    chunks = chunk_count(log.n_sessions, recipe.chunk_size)
    by_time, by_last = lost.pairs_by_time, lost.events_by_last
    said = (
        f"The time window leaves out {roughly}{by_time:.1%} of pairs. " * bool(by_time),
        f"The limit on last events leaves out {by_last:.1%} of events. " * bool(by_last),
        f"The whole matrix is built in {chunks:,} chunk{'s' * (chunks != 1)}.",
    )
    return "".join(said)


def _require_neighbours(found: Sequence[object]) -> None:
    if not found:
        halt("This item has no neighbours here. Loosen the limits, or choose another item.")
