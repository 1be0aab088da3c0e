from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.experiments import comparison, runs, scoreboard, searches, tuning

dataset, recipe = state.dataset(), state.RECIPE.get()
views = {
    "Scores": scoreboard.scores_view,
    "Runs": runs.history,
    "Compare": comparison.compare_view,
    "Sweep": searches.sweep_view,
    "Tune": tuning.tune_view,
}
views[heading("Experiments", "experiments", list(views))](dataset, recipe)
