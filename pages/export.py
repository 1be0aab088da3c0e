from recsys.ui import export, sidebar
from recsys.ui.common import state
from recsys.ui.common.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Submission": export.submission,
    "Recommendations": export.recommendations,
    "Model": export.saved_model,
    "Neighbour table": export.neighbour_table,
    "Report": export.html_report,
}
shown = heading("Export", "export", list(views))
if shown != "Neighbour table":
    sidebar.recipe_controls(dataset, scored=False)
views[shown](dataset, recipe)
