from recsys.ui import recipe_editor, recommendations, reranking, state
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
shown = heading("Recommendations", ["Lists", "Reasons", "Reranker", "Edit the recipe"])

if shown == "Edit the recipe":
    recipe_editor.edit(dataset.log)
elif shown == "Reranker":
    reranking.show(dataset, recipe)
else:
    model = reranking.fitted(dataset, recipe)
    session = recommendations.choose_session(dataset, model)
    if shown == "Lists":
        recommendations.lists(model, session)
    else:
        recommendations.reasons(model, session)
