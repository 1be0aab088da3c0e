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


def goal_controls(log: EventLog) -> None:
    """A choice that this log cannot serve is offered only while it is the chosen one."""
    goal = GOAL.get()

    def switch(lists_for: str) -> None:
        GOAL.set(GOAL.get().replace(lists_for=lists_for, target="all"))

    with st.popover("Goal", icon=":material/flag:", width="stretch"):
        if log.users is not None or goal.lists_for == "users":
            st.selectbox(
                "Lists for",
                ("sessions", "users"),
                help=plain(goal.field_at("lists_for").description),
                **held("goal.lists_for", goal.lists_for, switch),
            )
        if goal.lists_for == "sessions":
            control(GOAL, "target", label="Predict")
        has_value = log.item_prices is not None or goal.metric == "value"
        choice(GOAL, "metric", {m: n for m, n in METRIC_NAMES.items() if m != "value" or has_value})
        control(GOAL, "k", stops=_LENGTHS, label="Places that count")
        control(GOAL, "unseen_only")
        control(GOAL, "count_unknown")
        if log.has_time:
            state = bound(SPLIT, "split_date", SPLIT.get().split_date)
            state["help"] = (
                "Sessions that start from then on are held out; by default the last 20%."
            )
            st.datetime_input(value=None, min_value=FIRST_DAY, max_value=LAST_DAY, **state)
