import streamlit as st

from recsys.ui import runs, scoreboard, searches, state
from recsys.ui.widgets import view

st.title("Experiments")
dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Scores": scoreboard.show,
    "Runs": runs.history,
    "Compare": runs.comparison,
    "Sweep": searches.sweep,
    "Tune": searches.tune,
}
views[view("experiments", list(views))](dataset, recipe)
