import streamlit as st

from recsys.ui import baskets, neighbours, pickers, state
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
shown = heading("Neighbours", ["Ranked", "Graph", "Session pairs", "Bought together", "Basket"])

if shown == "Session pairs":
    neighbours.session_pairs(dataset, recipe)
elif shown == "Bought together":
    baskets.rules(dataset)
elif shown == "Basket":
    baskets.builder(dataset)
else:
    with st.container(horizontal=True):
        item = pickers.item(dataset.log)
        ingredient = pickers.matrix(recipe)
    if shown == "Graph":
        neighbours.graph(dataset, recipe, ingredient, item)
    else:
        neighbours.ranked(dataset, recipe, ingredient, item)
