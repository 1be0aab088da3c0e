from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.products import basket, bundles, neighbours, rules, shelf

views = {
    "Lists": shelf.show_lists,
    "Neighbours": neighbours.show_neighbours,
    "Bundles": bundles.show_bundles,
    "Basket": basket.show_basket,
    "List rules": rules.show_rules,
}
views[heading("What goes with it", "products", list(views))](state.dataset(), state.RECIPE.get())
