"""One customer's orders, and what to show them next."""

import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.arrays import Ints, joined_ranges
from recsys.core.progress import Progress, silent
from recsys.data.lists import Lists
from recsys.data.log import NEVER, EventLog
from recsys.data.types import EVENT_TYPES, bought_type
from recsys.recommend.reasons import Recommendation, explain_user
from recsys.recommend.settings import USER_LISTS, Recipe, UserList
from recsys.ui import sidebar
from recsys.ui.common import pickers
from recsys.ui.common.goal import goal_for
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import computed
from recsys.ui.lists.ranked import Place, named, ranked_list
from recsys.ui.lists.rule_notes import show_list_rules
from recsys.ui.recommendations import explained
from recsys.ui.recommendations.models import fitted, starting_model
from recsys.workspace.datasets import Dataset

_OFFERED, _LINES_SHOWN = 100, 500
_TITLES = {"next": "Next order", "again": "Buy again", "new": "New to them"}
_MEANINGS = (
    "The likeliest items of this customer's next order: of all items, of those that they have "
    "bought and kept, or of the others."
)


def show_customer(dataset: Dataset, recipe: Recipe) -> None:
    log, goal = dataset.log, goal_for("users")
    if log.users is None or not (log.session_users >= 0).any():
        halt(
            "This log names no customers. If its file does, import it again and "
            "choose their column as **User**."
        )
    sidebar.recipe_controls(dataset, goal=goal)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = pickers.linked_id(_customer_ids(log), "customer")
        kind = segments(
            "customer_list", USER_LISTS, "List", format_func=_TITLES.get, help=_MEANINGS
        )
    model, start = fitted(dataset, recipe), starting_model(dataset, recipe)

    def lists(kind: UserList, progress: Progress = silent) -> Lists:
        return model.recommend_for_users(user, goal.k, kind=kind, reasons=True, progress=progress)

    def work(progress: Progress) -> tuple[Lists, list[Recommendation], list[str] | None]:
        made, before = lists(kind, progress), None
        if start and start.recipe.has_user_lists:
            before = [each.item for each in explain_user(start, user, kind, goal.k)]
        return made, explain_user(model, user, kind, goal.k), before

    made, listed, before = computed("customer's list", (model, start, user, kind, goal.k), work)

    left, right = st.columns([1, 2], gap="medium")
    with left.container(gap="xsmall"):
        _show_orders(log, log.users.code(user))
    with right.container(gap="xsmall"):
        st.markdown(
            markup(t"**{_TITLES[kind]}**"), help="Click a reason for all that makes up its score."
        )
        places = explained.explained_places(model.catalogue, np.ravel(made.item), listed)
        explained.show_places(log, _TITLES[kind], places, before)
        if not places:
            st.caption("Nothing to list.")
    show_list_rules(recipe, model.item_facts())
    download_table(
        "customer-lists", lambda: pa.concat_tables(_table(lists(each), each) for each in USER_LISTS)
    )


def _table(lists: Lists, kind: UserList) -> pa.Table:
    table = next(lists.tables(1))
    return table.add_column(1, "list", pa.repeat(kind, len(table)))


def _show_orders(log: EventLog, user: int) -> None:
    sessions = np.flatnonzero(log.session_users == user)
    starts = log.offsets[sessions]
    lengths, kind = log.offsets[sessions + 1] - starts, bought_type(log.type_counts)
    events, session = joined_ranges(starts, lengths), np.repeat(sessions, lengths)
    is_bought = log.type[events] == kind
    events, session = events[is_bought], session[is_bought]
    if not len(events):
        st.caption("Nothing bought so far. The lists rest on what this customer looked at.")
        return
    latest = np.argsort(-log.time[events], kind="stable")[:_LINES_SHOWN]
    count, noun = len(np.unique(session)), "order" if EVENT_TYPES[kind] == "order" else "visit"
    cut = f" These are the last {len(latest):,} of {len(events):,} lines." * (
        len(events) > len(latest)
    )
    help_text = f"What was sent back in full does not count as bought.{cut}"
    st.markdown(markup(t"**{count:,} {noun}{'s' * (count != 1)}**, latest first"), help=help_text)
    events, session = events[latest], session[latest]
    when = _days(log, log.time[events]) if log.has_time else log.session_ids.take(session).tolist()
    is_back = np.zeros(len(events), bool) if log.returned is None else log.returned[events] != NEVER
    days = np.where(np.diff(session, prepend=-1), when, "").tolist()
    places = [
        Place([named(log.catalogue, code)], reason="Sent back in full" if back else "", lead=day)
        for code, back, day in zip(log.item[events], is_back, days, strict=True)
    ]
    ranked_list("Orders", places, height=explained.HEIGHT)


def _days(log: EventLog, times: Ints) -> list[str]:
    moments = pd.to_datetime(times, unit="us", utc=True).tz_convert(log.time_zone)
    return list(moments.strftime("%Y-%m-%d"))


def _customer_ids(log: EventLog) -> pickers.Ids:
    users = log.users
    assert users is not None
    counts = log.memo.get("visits of users", lambda: _busyness(log, len(users)))

    def search(text: str) -> dict[str, str]:
        codes = log.memo.get(("users", text), lambda: users.search(text, counts, _OFFERED))
        return {id_: id_ for id_ in users.ids.take(codes[counts[codes] > 0]).to_pylist()}

    def label(user: str) -> str | None:
        return user if (code := users.code(user)) >= 0 and counts[code] else None

    help_text = "Those with the most orders come first. Type any id, or a part, and press Enter."
    return pickers.Ids("customer", help_text, search, label)


def _busyness(log: EventLog, n_users: int) -> Ints:
    """Per user, 1 + the sessions in which they bought; 0 for one who has no session."""
    has_bought = np.logical_or.reduceat(log.type == bought_type(log.type_counts), log.offsets[:-1])
    user = log.session_users
    visits, orders = (np.bincount(u + 1, minlength=n_users + 1) for u in (user, user[has_bought]))
    return (orders + (visits > 0))[1:]
