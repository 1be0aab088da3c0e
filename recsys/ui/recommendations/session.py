"""One session's lists, and their reasons."""

import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.data.log import EventLog
from recsys.data.types import EVENT_TYPES, TARGETS, Target
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.model import Model
from recsys.recommend.reasons import explain
from recsys.recommend.typed import typed_session
from recsys.ui.common import charts, links, pickers
from recsys.ui.common.tables import Shown, download_table, picked_row
from recsys.ui.common.text import cells_of, halt, markup
from recsys.ui.common.widgets import held, segments
from recsys.ui.recommendations.learned import show_weights
from recsys.workspace.datasets import Dataset

_ROW, _HISTORY_SHOWN, _REASONS_CHARTED = 26, 200, 12
_HEIGHT = 21 * _ROW + 12


def choose_session(dataset: Dataset, model: Model) -> EventLog:
    """A log of one session: from the test file if there is one, else the log; or typed in."""
    sources = ["Test file", "Log", "Type one in"][0 if dataset.test else 1 :]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = segments("from", sources, "From")
        if source == "Type one in":
            return _typed(dataset.log, model)
        log = dataset.test if source == "Test file" and dataset.test else dataset.log
        at = pickers.session(log)
    return with_own_items(log.session_range(at, at + 1))


def lists(model: Model, session: EventLog) -> None:
    made = model.recommend(session)
    labels = {
        target: made.catalogue.labels(items[items >= 0])
        for target, items in zip(TARGETS, made.item[:, 0], strict=True)
    }
    history = _history(model, session)
    earlier = _lists_before(model, tuple(history["History"]), labels)
    titles = {target: target.capitalize() for target in TARGETS}
    if (
        len(set(model.scorer.priors.fallback_targets)) == 1
        and len(set(map(tuple, labels.values()))) == 1
    ):
        titles = {"clicks": "Clicks, carts and orders alike: this log has one event type"}
    columns = st.columns([1.25] + [1] * len(titles), gap="xsmall")
    columns[0].dataframe(history, hide_index=True, height=_HEIGHT, row_height=_ROW)
    for column, target in zip(columns[1:], titles, strict=True):
        moves = [_move(label, labels[target], earlier[target]) for label in labels[target]]
        shown = [move + label for move, label in zip(moves, labels[target], strict=True)]
        table = pa.table({titles[target]: pa.array(shown, pa.string())})
        column.dataframe(table, height=_HEIGHT, row_height=_ROW)

    notes = ["Since the last setting: ★ is new, ▲ rose and ▼ fell."]
    if session.users and (user := session.session_users[0]) >= 0 and _uses_customers(model):
        notes.append(markup(t"Customer {session.users.ids[user]}'s earlier visits count too."))
    if made.without_candidates:
        notes.append("None of this session's items has neighbours.")
    if model.reranker:
        notes += [report.note for report in model.reranker.reports]
    st.caption(" ".join(notes))
    download_table("session-lists", lambda: made.tables(1))


def reasons(model: Model, session: EventLog) -> None:
    target: Target = segments("list", TARGETS, "List", is_labelled=False)
    listed = explain(model, session, target)
    if not listed:
        halt("This list is empty. Switch on Fill lists, or choose another session.")
    overview = pd.DataFrame(
        {
            "Item": [each.label for each in listed],
            "Score": [each.score for each in listed],
            "Main reason": [str(each.origin) for each in listed],
        }
    )
    columns = {"Score": Shown(spec=".4f", width=70)}
    chosen = listed[picked_row(overview, columns, height=8 * _ROW + 12, row_height=_ROW)]
    st.write(markup(t"**{chosen.label}** scores {chosen.score:.4f}. Click another item above."))
    parts = {str(reason): reason.amount for reason in chosen.reasons[:_REASONS_CHARTED]}
    if rest := chosen.reasons[_REASONS_CHARTED:]:
        parts[f"{len(rest)} smaller reasons"] = sum(reason.amount for reason in rest)
    chart = charts.ranked_bars(parts, parts.values(), "Contribution to the score", label_width=480)
    st.altair_chart(chart)
    rows = [
        {"rank": rank, "item": each.item, "label": each.label, "score": each.score, **vars(reason)}
        for rank, each in enumerate(listed, 1)
        for reason in each.reasons
    ]
    download_table("reasons", lambda: pa.Table.from_pylist(rows))
    show_weights(model, target)


def _uses_customers(model: Model) -> bool:
    return model.scorer.knows_customers


def _typed(log: EventLog, model: Model) -> EventLog:
    example = ", ".join(list(pickers.item_ids(log).search(""))[:2])
    text = st.text_input(
        "Items, oldest first",
        help="Ids or parts of names, between commas. Add a type after a colon, as in tent:cart.",
        **held("typed", links.get("typed", example), lambda text: links.put(typed=text)),
    )
    items, types = [], []
    for token in cells_of(text or ""):
        name, _, kind = token.rpartition(":")
        kind = kind.strip().lower().removesuffix("s")
        if not name.strip() or kind not in EVENT_TYPES:
            name, kind = token, EVENT_TYPES[model.scorer.priors.fallback_targets[0]]
        if item := _item_meant(log, model, name.strip()):
            items.append(item)
            types.append(kind)
        else:
            st.warning(markup(t"No item has the id or name '{name.strip()}', so it is left out."))
    if not items:
        halt("Type at least one item of this log.")
    return typed_session(model.scorer, model.catalogue, items, types)


def _item_meant(log: EventLog, model: Model, text: str) -> str | None:
    if model.catalogue.codes([text]) != [-1]:
        return text
    # A number is an id or nothing: 17 must not stand for 1017.
    found = {} if text.replace(".", "").isdigit() else pickers.item_ids(log).search(text)
    return next(iter(found), None)


def _history(model: Model, session: EventLog) -> pd.DataFrame:
    """The session's last events, oldest first."""
    catalogue, codes = model.catalogue.joined(session.catalogue)
    codes = codes[session.item[-_HISTORY_SHOWN:]]
    labels = [
        f"{EVENT_TYPES[kind]}: {label}"
        + (" (not in the log)" if code >= len(model.catalogue) else "")
        for kind, label, code in zip(
            session.type[-_HISTORY_SHOWN:], catalogue.labels(codes), codes, strict=True
        )
    ]
    return pd.DataFrame({"History": labels})


def _lists_before(
    model: Model, history: tuple[str, ...], labels: dict[Target, list[str]]
) -> dict[Target, list[str]]:
    """This session's lists under the setting before this one, or else the present ones."""
    old_history, old_recipe, old, older = st.session_state.get("lists", ((), None, {}, {}))
    before = labels if history != old_history else older if model.recipe == old_recipe else old
    st.session_state["lists"] = (history, model.recipe, labels, before)
    return before


def _move(label: str, now: list[str], before: list[str]) -> str:
    if label not in before:
        return "★ "
    return ("▼ ", "", "▲ ")[1 + int(np.sign(before.index(label) - now.index(label)))]
