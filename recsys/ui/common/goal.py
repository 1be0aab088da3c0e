"""The goal and the hold-out that every score on the pages follows."""

import streamlit as st

from recsys.data.log import EventLog
from recsys.scoring.settings import METRIC_NAMES, Goal, Holdout
from recsys.ui.common.fields import FIRST_DAY, LAST_DAY, bound, choice, control
from recsys.ui.common.links import UrlSettings
from recsys.ui.common.text import plain
from recsys.ui.common.widgets import held

HOLDOUT = Holdout(most_sessions=5000)
"""The pages score a sample, so that a moved slider is answered at once."""

GOAL = UrlSettings("goal", Goal)
SPLIT = UrlSettings("split", lambda: HOLDOUT)

_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 100, 200)


def goal_for(lists_for: str) -> Goal:
    """The goal, turned to "sessions" or "users"."""
    goal = GOAL.get()
    return goal if goal.lists_for == lists_for else goal.replace(lists_for=lists_for, target="all")


def goal_controls(log: EventLog, lists_for: str | None = None) -> None:
    """A choice that this log cannot serve is offered only while it is the chosen one.

    A view of only sessions' or only users' lists says which, in `lists_for`.
    """
    goal = goal_for(lists_for) if lists_for else GOAL.get()

    def switch(lists_for: str) -> None:
        GOAL.set(goal_for(lists_for))

    with st.popover("Goal", icon=":material/flag:", width="stretch"):
        if not lists_for and (log.users is not None or goal.lists_for == "users"):
            st.selectbox(
                "Lists for",
                ("sessions", "users"),
                help=plain(goal.field_at("lists_for").description),
                **held("goal.lists_for", goal.lists_for, switch, ("sessions", "users")),
            )
        if goal.lists_for == GOAL.get().lists_for == "sessions":
            control(GOAL, "target", label="Predict")
        has_value = log.item_prices is not None or goal.metric == "value"
        choice(GOAL, "metric", {m: n for m, n in METRIC_NAMES.items() if m != "value" or has_value})
        control(GOAL, "k", stops=_LENGTHS, label="List length (k)")
        control(GOAL, "unseen_only")
        control(GOAL, "count_unknown")
        if log.has_time:
            state = bound(SPLIT, "split_date", SPLIT.get().split_date, clearable=True)
            state["help"] = (
                "Sessions that start from then on are held out; by default the last 20%."
            )
            st.datetime_input(min_value=FIRST_DAY, max_value=LAST_DAY, **state)
