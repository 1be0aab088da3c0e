"""Rolling folds: does a gain hold over time?"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.experiments.evaluation import AnyModel, AnyUsersModel, evaluate
from recsys.experiments.scoreboard import Row, paired, scoreboard
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.recipes import RecipeLike
from recsys.scoring.holdout import hold_out
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import TooFewSessions

MOST_FOLDS = 20


@dataclass(frozen=True)
class Folds:
    rows: list[Row]  # oldest first

    @property
    def verdict(self) -> str:
        counts = Counter(row["verdict"] for row in self.rows)
        said = ", ".join(f"{verdict} in {count}" for verdict, count in counts.most_common())
        return f"Against each period's strongest baseline it is {said} of {len(self.rows)} folds."


def evaluate_folds(
    log: LogLike,
    recipe: RecipeLike | AnyModel | AnyUsersModel = "blend",
    folds: int = 3,
    *,
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> Folds:
    """Score a recipe on consecutive periods, each beside its strongest baseline.

    The last fold is the usual hold-out. Each earlier one holds out the holdout's share of what
    the next one learns from.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: Anything that `evaluate` takes. It is fitted again for each fold.
        folds: How many periods are scored.
        holdout: Which sessions the last fold holds out.
        goal: What the score measures.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    check_folds(folds)
    log, rows = as_log(log), list[Row]()
    for done in range(folds):
        step = Step(f"Fold {done + 1} of {folds}", done, folds)

        def watch(_: Step, step: Step = step) -> None:
            progress(step)

        try:
            ours = evaluate(log, recipe, holdout=holdout, goal=goal, progress=watch, **controls)
        except TooFewSessions as error:
            if not done:
                raise
            raise TooFewSessions(f"The log has room for only {done} of {folds} folds.") from error
        board = scoreboard(log, ours, watch)
        ours, rival = board.compared, board.strongest
        size = {"split_date": ours.split_date, "labels": sum(ours.labels.values())}
        rows.insert(0, {"fold": folds - done, **size, **paired(ours.hits, rival.hits, rival.name)})
        log, holdout = hold_out(log, holdout, goal).train, ours.holdout.replace(split_date=None)
    return Folds(rows)


def check_folds(folds: int) -> None:
    if not isinstance(folds, int) or not 1 <= folds <= MOST_FOLDS:
        raise RecsysError(f"Cannot use {folds!r:.60} folds: give 1 to {MOST_FOLDS}.")
