"""One parameter, swept into a curve."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from recsys.core.memory import measured
from recsys.core.progress import Progress, Step, silent
from recsys.data.log import EventLog
from recsys.experiments.comparison import interval, mean_interval
from recsys.experiments.evaluation import evaluate
from recsys.fm.inputs.tables import FmData
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import STEP_SETTINGS, FmSettings
from recsys.fm.solvers.base import Diverged
from recsys.recommend.fitting import fit as fit_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal, Holdout

Point = dict[str, Any]


def sweep_recipe(
    log: EventLog,
    recipe: Recipe,
    path: str,
    values: Sequence[Any],
    holdout: Holdout = Holdout(),
    progress: Progress = silent,
    goal: Goal = Goal(),
) -> list[Point]:
    """The score (value, low, high, basis) for each setting of a dotted path.

    Chunk size cannot change the score, so its points are the seconds and peak bytes of building
    the matrices and recommending for the log's own sessions.
    """

    def score(setting: Any, watch: Progress) -> Point:
        changed = recipe.replace_at(path, setting)
        scored = evaluate(log, changed, holdout=holdout, goal=goal, progress=watch)
        return vars(interval(scored.hits)) | {"basis": scored.basis}

    def cost(setting: Any, watch: Progress) -> Point:
        gc.collect()
        with measured() as spent:
            fresh = replace(log)  # It remembers no matrix.
            fit_recipe(fresh, recipe, chunk_size=setting, progress=watch).recommend(
                fresh, progress=watch
            )
        return vars(spent)

    return _sweep(values, cost if path == "chunk_size" else score, progress)


def sweep_fm(
    data: FmData,
    settings: FmSettings,
    path: str,
    values: Sequence[Any],
    progress: Progress = silent,
) -> list[Point]:
    """The validation loss for each setting under "training.", or else that it `diverged`."""
    examples = prepare(data, settings.task, settings.features, progress)
    rows = examples.validation
    if path.removeprefix("training.") in STEP_SETTINGS:  # At its default, another method would run.
        takes_steps = settings.training.optimiser not in (None, "gibbs")
        settings = settings if takes_steps else settings.replace_at("training.optimiser", "adagrad")

    def loss(setting: Any, watch: Progress) -> Point:
        try:
            losses = examples.losses(settings.replace_at(path, setting).training, rows, watch)
        except Diverged:
            return {"value": None, "low": None, "high": None, "diverged": True}
        return vars(mean_interval(losses)) | {"diverged": False}

    return _sweep(values, loss, progress)


def _sweep(
    values: Sequence[Any], measure: Callable[[Any, Progress], Point], progress: Progress
) -> list[Point]:
    points = []
    for done, setting in enumerate(values):
        step = Step(f"Setting {done + 1} of {len(values)}", done, len(values))
        found = measure(setting, lambda _, step=step: progress(step))  # type: ignore[misc]
        points.append({"setting": setting, **found})
        progress(replace(step, point=points[-1]))
    return points
