"""The views of one matrix: an item's neighbours, their graph, and a session's pairs."""

from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.memory import format_bytes
from recsys.core.progress import Progress
from recsys.data.ids import codes_in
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
from recsys.ui.common import charts, links, pickers
from recsys.ui.common.tables import RANK, Shown, download_table, show_table
from recsys.ui.common.text import about, halt, markup, plain, show_errors
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import computed
from recsys.ui.neighbours.baskets import MEASURE_COLUMNS, min_sessions
from recsys.ui.neighbours.graph import neighbour_graph
from recsys.workspace.datasets import Dataset

_CHARTED = 15
_VERDICT_COLOURS = (
    charts.SKY,
    "#DDDDDD",
    charts.PINK,
    charts.ORANGE,
    "#F0E442",
    charts.GREY,
    charts.GREEN,
)


def built_matrix(
    dataset: Dataset, recipe: Recipe, source: ItemSource, purpose: str = "matrix"
) -> NeighbourMatrix:
    def build(progress: Progress) -> NeighbourMatrix:
        return source.fit(sampled(dataset.log, recipe), recipe, progress)

    return computed(purpose, (dataset.id, recipe, source), build)


def chosen_matrix(dataset: Dataset, recipe: Recipe) -> NeighbourMatrix:
    """Offer the recipe's matrices, and wait for the chosen one."""
    row = st.container(horizontal=True, gap="medium")
    source = sidebar.matrix_controls(dataset)
    matrix = built_matrix(dataset, recipe, source)
    learned = sampled(dataset.log, recipe)
    if isinstance(source, Covisitation):
        with row:
            _build_facts(learned, recipe, source, matrix)
    require_neighbours(matrix, recipe, source, lambda: stats_of(learned))
    return matrix


# A look-up redraws only its fragment. No job may be awaited in one: its Stop could not interrupt.
@st.fragment
@show_errors()
def ranked(dataset: Dataset, recipe: Recipe, matrix: NeighbourMatrix) -> None:
    log, orders = sampled(dataset.log, recipe), ["weight", *associations.MEASURES]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        item = pickers.item(dataset.log)
        help_text = "Weight is the matrix's own. The others count the sessions that hold both."
        order: Any = segments("sort", orders, "Sort by", help=help_text)
        least = min_sessions(_default_support(log, item)) if order != "weight" else 0

    catalogue, (codes, weights) = log.catalogue, matrix.row(item)
    if order == "weight":
        own = catalogue.labelled("item", np.full(len(codes), item))
        table = pa.table(own | catalogue.labelled("neighbour", codes) | {"weight": weights})
    else:
        table = associations.associates(log, item, order, least, recipe.neighbours or 20)
        together = associations.co_occurrence_of(log, item).items
        codes = together[codes_in(log.item_ids.take(together), table["neighbour"].combine_chunks())]
    table = table.add_column(0, "rank", pa.array(np.arange(1, len(table) + 1)))
    _require_neighbours(len(table))

    left, right = st.columns([5, 4])
    labels = catalogue.labels(codes)
    figures = [name for name in table.column_names if not name.startswith(("item", "neigh"))]
    shown = table.select(list(dict.fromkeys(["rank", order, *figures])))
    columns = {"rank": RANK, "weight": Shown("Weight", _spec_for(weights)), **MEASURE_COLUMNS}
    with left:
        show_table(shown.add_column(1, "Neighbour", pa.array(labels)), columns, height=388)
    values = table[order].to_pylist()[:_CHARTED]
    right.altair_chart(charts.ranked_bars(labels[:_CHARTED], values, order.capitalize()))
    download_table("item-neighbours", lambda: table)
    with st.expander("The sessions behind a neighbour", key="behind", on_change="rerun") as part:
        if part.open:
            _sessions_behind(log, item, dict(zip(labels, codes.tolist(), strict=True)))


@st.fragment
@show_errors()
def graph(log: EventLog, matrix: NeighbourMatrix) -> None:
    item, catalogue = pickers.item(log), log.catalogue
    _require_neighbours(len(matrix.row(item)[0]))
    key = f"graph {item}"

    def move() -> None:
        for point in st.session_state[key].selection.points[:1]:
            links.put(item=catalogue.ids[int(np.ravel(point["customdata"])[0])].as_py())

    figure = neighbour_graph(matrix, catalogue, item)
    charts.show_figure(figure, key=key, on_select=move, selection_mode="points")
    st.caption("Click an item to move to it. Thicker lines are stronger.")
    _heat_map(matrix, log, item)


def pairs_of_session(dataset: Dataset, recipe: Recipe) -> None:
    log, learned = dataset.log, sampled(dataset.log, recipe)
    with st.container(horizontal=True):
        session, source = pickers.session(log), sidebar.matrix_controls(dataset)
    if not isinstance(source, Covisitation):
        halt(markup(t"**{source.name}** counts no pairs of events. Choose a matrix."))
    settings = source.on(learned, recipe)
    weights = recipe.for_types(learned.type_counts).type_weights
    table = tables.session_pairs(log, session, settings, weights)
    if not len(table):
        halt("This session holds one item, so it has no pairs. Choose another session.")
    pairs = table.to_pandas()
    for side in ("from", "to"):
        name = pairs.get(f"{side}_name", pairs[side]).fillna(pairs[side])
        number, kind = pairs[f"{side}_event"].astype(str), pairs[f"{side}_type"]
        pairs[side.title()] = number + ". " + name + " (" + kind + ")"
    pairs["Time gap"] = pairs["seconds"].map(about) if log.has_time else "unknown"
    n_counted = int((pairs["verdict"] == tables.COUNTED).sum())
    is_cut = log.lengths[session] > tables.PAIRED_EVENTS_SHOWN
    among = f", among its last {tables.PAIRED_EVENTS_SHOWN} events" if is_cut else ""
    st.write(markup(t"**{n_counted:,} of {len(pairs):,} pairs counted** in this session{among}."))
    st.altair_chart(_pair_grid(pairs))
    shown = pairs[["From", "To", "Time gap", "verdict"]].rename(columns={"verdict": "Verdict"})
    st.dataframe(shown, hide_index=True)
    download_table("session-pairs", lambda: table)


def _build_facts(
    log: EventLog, recipe: Recipe, source: Covisitation, matrix: NeighbourMatrix
) -> None:
    lost = tables.left_out(log, source.on(log, recipe))
    about_as = "≈ " if lost.is_sampled and lost.pairs_by_time else ""
    steps_help = "The batches of work. Chunk size sets them, and never the result."
    memory_help = "The event index, the finished matrix and each thread's accumulator."
    window_help = "Of the pairs that would count without a time limit; on a large log, in a sample."
    last_help = "Events that lie before their session's last events, and so never pair up."
    metric = partial(st.metric, width="content")
    metric("Built in", about(matrix.cost.seconds))
    metric("Steps", f"{matrix.steps:,}", help=steps_help)
    metric("Memory", format_bytes(matrix.working_bytes), help=memory_help)
    metric("Pairs outside the window", f"{about_as}{lost.pairs_by_time:.1%}", help=window_help)
    metric("Events left out", f"{lost.events_by_last:.1%}", help=last_help)


def _default_support(log: EventLog, item: int) -> int:
    """Three sessions, unless the item shares no neighbour with so many."""
    together = associations.co_occurrence_of(log, item)
    return min(3, int(together.counts[together.items != item].max(initial=1)))


def _require_neighbours(count: int) -> None:
    if not count:
        halt("This item has no neighbours here. Loosen the limits, or choose another item.")


def _spec_for(weights: np.ndarray) -> str:
    return ",.0f" if (weights % 1 == 0).all() else ".4f" if weights.max() <= 1 else ",.2f"


def _sessions_behind(log: EventLog, item: int, neighbours: dict[str, int]) -> None:
    label = st.selectbox("Neighbour", neighbours)
    sessions = associations.sessions_behind(log, item, neighbours[label])
    latest, catalogue = sessions[::-1][:100], log.catalogue
    paths = [log.item[log.offsets[at] : log.offsets[at + 1]][:30] for at in latest]
    table = pa.table(
        {
            "Session": log.session_ids.take(latest),
            "Events": log.offsets[latest + 1] - log.offsets[latest],
            "First items": [" → ".join(dict.fromkeys(catalogue.labels(path))) for path in paths],
        }
    )
    more = " These are the last 100." if len(sessions) > 100 else ""
    st.caption(plain(f"{len(sessions):,} sessions hold both items.{more}"))
    st.dataframe(table)
    every = log.session_ids.take(sessions)
    download_table("sessions", lambda: pa.table({"session": every}), len(sessions))


def _heat_map(matrix: NeighbourMatrix, log: EventLog, item: int) -> None:
    st.subheader("The matrix among chosen items")
    chosen = pickers.items(log, "Items", [item, *matrix.row(item)[0].tolist()], 8)
    labels = dict(zip(chosen, log.catalogue.labels(np.array(chosen, int)), strict=True))
    rows = {a: dict(zip(*(part.tolist() for part in matrix.row(a)), strict=True)) for a in chosen}
    cells = [(labels[a], labels[b], rows[a].get(b, 0.0)) for a in chosen for b in chosen]
    frame = pd.DataFrame(cells, columns=["item", "neighbour", "weight"])
    if order := list(labels.values()):
        heat = charts.heat_map(frame, order, ("Item", "Neighbour", "Weight"))
        st.altair_chart(heat.properties(height=alt.Step(30)))
        download_table("matrix", lambda: pa.Table.from_pandas(frame))


def _pair_grid(pairs: pd.DataFrame) -> alt.LayerChart | alt.FacetChart:
    events = pairs["from_event"].nunique()
    grid = alt.Chart(pairs[["From", "To", "to_event", "Time gap", "verdict"]]).encode(
        alt.X("to_event:O", title="To event", axis=alt.Axis(labelAngle=0, orient="top")),
        alt.Y(
            "From:N", sort=charts.in_order(pairs["From"]), title=None, axis=alt.Axis(labelLimit=280)
        ),
        tooltip=["From", "To", "Time gap", "verdict"],
    )
    verdicts = [verdict for verdict in tables.VERDICTS if verdict in set(pairs["verdict"])]
    colours = dict(zip(tables.VERDICTS, _VERDICT_COLOURS, strict=True))
    scale = alt.Scale(domain=verdicts, range=[colours[verdict] for verdict in verdicts])
    legend = alt.Legend(title=None, orient="bottom", labelLimit=0)
    cells = grid.mark_rect(stroke="white").encode(
        alt.Color("verdict:N", scale=scale, legend=legend)
    )
    gaps = grid.mark_text(color="black", opacity=int(events <= 14)).encode(text="Time gap:N")
    return alt.layer(cells, gaps).properties(height=alt.Step(26 if events <= 20 else 14))
