from recsys.ui import runs, scoreboard, searches, state
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Scores": scoreboard.show,
    "Runs": runs.history,
    "Compare": runs.comparison,
    "Sweep": searches.sweep,
    "Tune": searches.tune,
}
views[heading("Experiments", list(views))](dataset, recipe)
