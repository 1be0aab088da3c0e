"""Score a factorization machine's top items as any other lists are scored."""

from dataclasses import replace

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, silent
from recsys.experiments.evaluation import Evaluation, evaluate_lists
from recsys.fm.api import train_fm
from recsys.fm.explanations.items import ItemSpace
from recsys.fm.settings import FmSettings
from recsys.ingest.read import LogLike, as_log
from recsys.scoring.holdout import hold_out
from recsys.scoring.settings import Goal, Holdout

RANKING = FmSettings.model_validate({"task": {"objective": "ranking"}})


def evaluate_fm(
    log: LogLike,
    settings: FmSettings = RANKING,
    *,
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
) -> Evaluation:
    """Train an FM on the earlier sessions, and score its top items for the latest.

    The result goes with those of `evaluate` in `compare` and `scoreboard`.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        settings: The task, features and training; by default the ranking task.
        holdout: Which sessions are held out.
        goal: What the score measures.
        progress: Is called with each step, and may raise to stop.
    """
    log, settings, goal = (
        as_log(log),
        FmSettings.model_validate(settings),
        Goal.model_validate(goal),
    )
    if goal.lists_for != "sessions" or settings.task.question != "event":
        raise RecsysError("Top items are scored for sessions, with the question 'event'.")
    split = hold_out(log, holdout, goal)
    model = train_fm(split.train, settings.replace_at("training.baselines", False), progress)
    lists = ItemSpace.of(model, split.train).lists(
        split.visible, goal.k, goal.unseen_only, progress
    )
    return replace(evaluate_lists(log, lists, holdout=holdout, goal=goal), name="The FM")
