import streamlit as st

from recsys.ui import exports, state
from recsys.ui.widgets import view

st.title("Export")
dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Submission": exports.submission,
    "Recommendations": exports.recommendations,
    "Neighbour table": exports.neighbour_table,
    "Report": exports.report,
}
views[view("export", list(views))](dataset, recipe)
