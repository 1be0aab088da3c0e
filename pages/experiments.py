from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.experiments import runs, scoreboard, tuning

views = {"Verdict": scoreboard.verdict_view, "Runs": runs.history, "Tune": tuning.tune_view}
views[heading("Is it any good?", "experiments", list(views))](state.dataset(), state.RECIPE.get())
