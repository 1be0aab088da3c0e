from recsys.ui import comparison, runs, scoreboard, searches, state, tuning
from recsys.ui.widgets import heading

dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Scores": scoreboard.show,
    "Runs": runs.history,
    "Compare": comparison.show,
    "Sweep": searches.sweep,
    "Tune": tuning.tune,
}
views[heading("Experiments", list(views))](dataset, recipe)
