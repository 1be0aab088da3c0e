import streamlit as st

from recsys.ui import sidebar
from recsys.ui.common import state
from recsys.ui.common.goal import goal_controls
from recsys.ui.common.widgets import heading
from recsys.ui.experiments import comparison, runs, scoreboard, searches, tuning

dataset, recipe = state.dataset(), state.RECIPE.get()
sidebar.recipe_controls(dataset)
with st.sidebar:
    goal_controls(dataset.log)
views = {
    "Scores": scoreboard.scores_view,
    "Runs": runs.history,
    "Compare": comparison.compare_view,
    "Sweep": searches.sweep_view,
    "Tune": tuning.tune_view,
}
views[heading("Experiments", "experiments", list(views))](dataset, recipe)
