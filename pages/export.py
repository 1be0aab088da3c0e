from recsys.ui import exports, state
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Submission": exports.submission,
    "Recommendations": exports.recommendations,
    "Neighbour table": exports.neighbour_table,
    "Report": exports.report,
}
views[heading("Export", list(views))](dataset, recipe)
