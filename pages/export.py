from recsys.ui import export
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
views[heading("Export", "export", list(views))](dataset, recipe)
