from recsys.ui import sidebar
from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.recommendations import customers, learned, recipe_editor, reranking, session

dataset, recipe = state.dataset(), state.RECIPE.get()
sidebar.recipe_controls(dataset)
shown = heading(
    "Recommendations",
    "recommendations",
    ["Lists", "Reasons", "Customers", "Reranker", "Edit the recipe"],
)

if shown == "Edit the recipe":
    recipe_editor.edit(dataset.log)
elif shown == "Reranker":
    reranking.show_reranker(dataset, recipe)
elif shown == "Customers":
    customers.require_users(dataset.log)
    model = reranking.fitted(dataset, recipe)
    customers.show_customer(dataset.log, model)
    recipe_editor.show_list_rules(recipe, model.item_facts())
    learned.show_weights(model, "next order")
else:
    model = reranking.fitted(dataset, recipe)
    chosen = session.choose_session(dataset, model)
    recipe_editor.show_list_rules(recipe, model.item_facts())
    if shown == "Lists":
        session.lists(model, chosen)
    else:
        session.reasons(model, chosen)
