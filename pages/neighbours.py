from recsys.ui import baskets, neighbours, state
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
shown = heading("Neighbours", ["Ranked", "Graph", "Session pairs", "Bought together", "Basket"])

if shown == "Session pairs":
    neighbours.session_pairs(dataset, recipe)
elif shown == "Bought together":
    baskets.rules(dataset)
elif shown == "Basket":
    baskets.builder(dataset)
elif shown == "Graph":
    neighbours.graph(dataset.log, neighbours.chosen_matrix(dataset, recipe))
else:
    neighbours.ranked(dataset, recipe, neighbours.chosen_matrix(dataset, recipe))
