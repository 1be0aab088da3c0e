from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.neighbours import baskets, views

dataset, recipe = state.dataset(), state.RECIPE.get()
shown = heading(
    "Neighbours", "neighbours", ["Ranked", "Graph", "Session pairs", "Bought together", "Basket"]
)

if shown == "Session pairs":
    views.pairs_of_session(dataset, recipe)
elif shown == "Bought together":
    baskets.rules(dataset)
elif shown == "Basket":
    baskets.builder(dataset)
elif shown == "Graph":
    views.graph(dataset.log, views.chosen_matrix(dataset, recipe))
else:
    views.ranked(dataset, recipe, views.chosen_matrix(dataset, recipe))
