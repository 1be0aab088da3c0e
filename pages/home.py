import streamlit as st

from recsys.ui.common import state
from recsys.ui.products import shelf

st.title("Shop window")
shelf.show_list(state.dataset(), state.RECIPE.get())
