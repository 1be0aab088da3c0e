"""Items as the model sees them: a map, and the best ones for a user."""

from functools import partial

import altair as alt
import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.data.ids import codes_in
from recsys.data.log import USER, EventLog
from recsys.experiments.evaluation import evaluate
from recsys.experiments.scoreboard import sentence
from recsys.experiments.top_items import evaluate_fm
from recsys.fm.explanations.items import ItemSpace, RowValues
from recsys.fm.features.fields import Categories
from recsys.fm.features.lists import ValueLists
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import AGE_BAND
from recsys.fm.inputs.lazy_table import ITEM
from recsys.fm.model import FmModel
from recsys.ingest.planning.mapping import by_alias
from recsys.ui.common import pickers
from recsys.ui.common.charts import GREY
from recsys.ui.common.goal import GOAL, SPLIT, goal_controls
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, plain
from recsys.ui.common.widgets import linked, sections
from recsys.ui.common.work import computed, is_asked
from recsys.ui.fm.explaining import parts_of, value_named, waterfall
from recsys.ui.fm.state import PageData
from recsys.ui.lists.ranked import Place, ranked_list

_OFFERED = 200
_MOST_CHOICES = 60  # Values of a field that is offered as context.
_MOST_COLOURS = 12


def item_map(data: PageData, model: FmModel) -> None:
    if not model.parameters.n_factors:
        halt("A linear model has no factors to draw. Give it some in the sidebar.")
    left, right = st.columns([3, 2])
    with right:
        space = _space(data, model)
        if data.log:
            item = pickers.linked_id(pickers.item_ids(data.log), "item")
        else:
            item = _pick("item", "fm_item", space.columns[space.item_field])
        nearest = space.nearest(item)
        places = [
            Place(
                [value_named(data, ITEM, row["item"])],
                "",
                row["similarity"],
                f"{row['similarity']:.2f}",
            )
            for row in nearest.to_pylist()
        ]
        st.caption("The nearest items, by the cosine of their factors")
        ranked_list("Nearest items", places, height=320)
        download_table("nearest-items", lambda: nearest)
    with left:
        st.altair_chart(_map(data, space, item, nearest["item"].to_pylist()), height=430)
        st.caption(
            "Items lie close when the same people and contexts raise their score. The ring marks "
            "the chosen item, and large dots its nearest. At most the 1,000 commonest are drawn."
        )


def top_items(data: PageData, model: FmModel) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        space = _space(data, model)
        context = _context(space)
    table = space.top_items(context)
    rows = {id_: context | space.attributes_of(id_) for id_ in table["item"].to_pylist()}
    objective, items = model.objective, {id_: value_named(data, ITEM, id_) for id_ in rows}
    left, right = st.columns([2, 3], gap="medium")
    with left:
        places = [
            Place(
                [items[id_]],
                "",
                value,
                format(value, objective.prediction_format),
                _reason(data, space, rows[id_]),
            )
            for id_, value in zip(rows, table[objective.column].to_pylist(), strict=True)
        ]
        ranked_list("Top items", places, height=385)
        if data.settings.task.drawn_negatives:
            st.caption("Chances are against random items: good for ranking, and not real rates.")
        download_table("top-items", lambda: table)
    with right:
        labels = {id_: f"{rank}. {items[id_].name}" for rank, id_ in enumerate(rows, 1)}
        about = "The item whose prediction is broken into its parts."
        chosen = st.selectbox(
            "Explain",
            labels,
            format_func=labels.__getitem__,
            help=about,
            label_visibility="collapsed",
        )
        waterfall(data, model, rows[chosen])
    if data.log and data.settings.task.question == "event":
        sections({"How good are these lists?": partial(_beside_blend, data, data.log)})


def _reason(data: PageData, space: ItemSpace, row: RowValues) -> str:
    """The largest part that raises this item's score, and not every item's."""
    # A bare number, such as a price, would not say what it is.
    fields = space.model.encoder.fields
    numbers = [f.name for f in fields if not isinstance(f, Categories | ValueLists)]
    for each in parts_of(data, space.model, row, numbers).to_pylist()[1:]:
        if each["contribution"] > 0 and {*each["part"].split(" × ")} & {*space.item_fields}:
            return f"Mainly {each['value']}"
    return ""


def _beside_blend(data: PageData, log: EventLog) -> None:
    with st.container(width=200):
        goal_controls(log)
    holdout, goal = SPLIT.get(), GOAL.get()
    inputs = (data.key, holdout, goal)

    def work(progress: Progress) -> str:
        ours = evaluate_fm(log, data.settings, holdout=holdout, goal=goal, progress=progress)
        return sentence(ours, evaluate(log, holdout=holdout, goal=goal, progress=progress), "blend")

    why = "Trains again on the earlier sessions, and scores the top items for the latest."
    if is_asked("Score beside blend", "fm lists", inputs, why):
        st.write(plain(computed("fm lists", inputs, work)))


def _space(data: PageData, model: FmModel) -> ItemSpace:
    field = ITEM
    if data.settings.task.question == "customer":
        halt("This question's rows are customers, so the model has no items to rank or draw.")
    if data.log is None:
        names = [f.name for f in model.encoder.fields if type(f) is Categories]
        if not names:
            halt("No feature of this model is a category that could stand for an item.")
        names = list(dict.fromkeys([by_alias(names, "item") or names[0], *names]))
        help_text = "The column whose values are treated as the items."
        field = st.selectbox("Item column", names, help=help_text, **linked("fm_field", names))
    return computed("fm items", (data.key, field), lambda _: ItemSpace.of(model, data.rows, field))


def _context(space: ItemSpace) -> RowValues:
    """A user's latest row, or else the data's, with a few of its values open to change."""
    fields = space.context_fields
    user = USER if USER in fields else by_alias(fields, "user")
    context = {name: space.columns[name].at(-1) for name in fields}
    row = st.container(horizontal=True)
    if user:
        with row:
            chosen = _pick("user", "fm_user", space.columns[user])
        context = space.context_of(user, chosen)
    offered = {
        field.name: field.seen[: field.n_common].sort().to_pylist()
        for field in space.model.encoder.fields
        if type(field) is Categories and field.n_common <= _MOST_CHOICES
        if field.name in fields and field.name not in (user, AGE_BAND)
    }
    names = sorted(offered, key=lambda name: name not in ("platform", "hour", "weekday"))
    more = st.popover("More context", help="The rest of the row.") if names[3:] else row
    for place, name in enumerate(names):
        values = list(dict.fromkeys([*offered[name], context[name] or ""]))
        context[name] = (row if place < 3 else more).selectbox(
            plain(name),
            values,
            values.index(context[name] or ""),
            key=f"fm context {name} {context.get(user or '')}",
            help="Starts as in the latest row; change it to see how the list would change.",
        )
    return context


def _pick(noun: str, link: str, column: Column) -> str:
    help_text = "Pick one of the commonest, or type any other and press Enter."
    usual = column.commonest(_OFFERED)
    ids = pickers.bare_ids(noun, help_text, usual, lambda value: bool(column.is_in([value]).any()))
    return pickers.linked_id(ids, link)


def _map(data: PageData, space: ItemSpace, item: str, nearest: list[str]) -> alt.LayerChart:
    places = space.map(also=pa.array([item, *nearest])).to_pandas()
    places["label"] = [value_named(data, ITEM, id_).name for id_ in places["item"]]
    places["size"] = np.where(places["item"].isin([item, *nearest]), 170, 35)
    base = alt.Chart(places).encode(
        alt.X("x:Q", title="First main axis of the factors", axis=alt.Axis(labels=False)),
        alt.Y("y:Q", title="Second main axis", axis=alt.Axis(labels=False)),
        tooltip=alt.Tooltip("label:N", title="Item"),
    )
    dots = base.mark_circle(opacity=0.75).encode(alt.Size("size:Q", scale=None))
    for name in space.item_fields:
        if 1 < len(space.columns[name].values) - 1 <= _MOST_COLOURS:
            rows = space.rows[codes_in(space.ids, pa.array(places["item"], pa.string()))]
            places["group"] = space.columns[name].take(rows).text().to_pylist()
            dots = dots.encode(
                alt.Color("group:N", legend=alt.Legend(orient="bottom", title=None, columns=4))
            )
            break
    ring = base.transform_filter(alt.datum.is_chosen).mark_point(
        size=450, color=GREY, strokeWidth=3
    )
    places["is_chosen"] = places["item"] == item
    label = base.transform_filter(alt.datum.is_chosen).encode(text="label:N")
    text = partial(label.mark_text, dy=-24, fontSize=14, fontWeight="bold", limit=280)
    # Black in a white outline stands out from dots of any colour, in either theme.
    outline = text(stroke="white", strokeWidth=6, strokeJoin="round")
    return alt.LayerChart(layer=[dots, ring, outline, text(color="black")])
