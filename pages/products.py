from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.products import bundles, rules, shelf

dataset, recipe = state.dataset(), state.RECIPE.get()
shown = heading("Products", "products", ["Lists", "Rules", "Bundles"])

if shown == "Rules":
    rules.show_rules(dataset, recipe)
elif shown == "Bundles":
    bundles.show_bundles(dataset, recipe)
else:
    shelf.show_list(dataset, recipe)
