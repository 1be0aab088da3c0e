"""What lies behind a matrix's row: its sessions, one session's pairs, and a heat map."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.data.log import EventLog
from recsys.recommend.learning import sampled
from recsys.recommend.settings import Recipe
from recsys.sources.covisit import associations, tables
from recsys.sources.covisit.source import Covisitation
from recsys.sources.neighbours import NeighbourMatrix
from recsys.ui.common import charts, pickers
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import about, halt, markup, plain
from recsys.ui.lists.ranked import Place, named, ranked_list, stay_with_item

_VERDICT_COLOURS = (
    charts.SKY,
    "#DDDDDD",
    charts.PINK,
    charts.ORANGE,
    "#F0E442",
    charts.GREY,
    charts.GREEN,
)


def pairs_of_session(log: EventLog, recipe: Recipe, source: Covisitation) -> None:
    session, learned = pickers.session(log), sampled(log, recipe)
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
    download_table("session-pairs", lambda: table)


def sessions_behind(log: EventLog, item: int, neighbours: Sequence[str]) -> None:
    codes = [pickers.code_of(log, each) for each in neighbours]
    by_label = dict(zip(log.catalogue.labels(np.array(codes)), codes, strict=True))
    sessions = associations.sessions_behind(
        log, item, by_label[st.selectbox("Neighbour", by_label)]
    )
    places = [
        Place(
            [named(log.catalogue, code) for code in dict.fromkeys(path[:30].tolist())],
            reason=f"Session {log.session_ids[at]}, of {len(path):,} events",
            lead="",
        )
        for at in sessions[::-1][:100]
        for path in [log.item[log.offsets[at] : log.offsets[at + 1]]]
    ]
    more = " These are the last 100." if len(sessions) > 100 else ""
    st.caption(plain(f"{len(sessions):,} sessions hold both items.{more}"))
    ranked_list("Sessions", places, opens=stay_with_item, joint="→", height=400)
    every = log.session_ids.take(sessions)
    download_table("sessions", lambda: pa.table({"session": every}), len(sessions))


def heat_map(matrix: NeighbourMatrix, log: EventLog, chosen: Sequence[int]) -> None:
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
            "From:N", sort=charts.in_order(pairs["From"]), title=None, axis=alt.Axis(labelLimit=400)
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
