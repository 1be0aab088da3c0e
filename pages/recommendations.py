from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.recommendations import customers, learned, recipe_editor, session

views = {
    "Session": session.show_session,
    "Customer": customers.show_customer,
    "What it learned": learned.show_learned,
    "Edit the recipe": recipe_editor.edit,
}
views[heading("What to show", "recommendations", list(views))](state.dataset(), state.RECIPE.get())
