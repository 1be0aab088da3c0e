"""Search for better settings on an inner period, and report on a later one."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

lazy import optuna

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, Step, silent
from recsys.core.settings import Searched, Settings, is_duration, parse_duration
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import EVENT_TYPES
from recsys.experiments.comparison import compare, mean_interval
from recsys.experiments.evaluation import evaluate_on
from recsys.experiments.settings import Tuning
from recsys.experiments.tuned import Check, Trial, Tuned
from recsys.fm.inputs.tables import FmData
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.base import Diverged
from recsys.ingest.read import LogLike
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.scorers.plan import NO_RETURNS
from recsys.recommend.scorers.priors import priors_of
from recsys.recommend.settings import Recipe
from recsys.scoring.holdout import hold_out
from recsys.scoring.settings import Goal, Holdout

Space = Mapping[str, Searched]
"""What to try, by dotted path."""

_STOPS = (Cancelled, KeyboardInterrupt)


def _keep_nothing(tuned: Tuned[Any]) -> None:
    """The caller wants only the result."""


def tune_recipe(
    log: LogLike,
    recipe: RecipeLike = "blend",
    tuning: Tuning = Tuning(),
    holdout: Holdout = Holdout(),
    progress: Progress = silent,
    keep: Callable[[Tuned[Recipe]], None] = _keep_nothing,
    *,
    goal: Goal = Goal(),
) -> Tuned[Recipe]:
    """Search for a better recipe, and check the best trial on sessions that the search never saw.

    A reranking recipe is tuned on its candidates, since a trial would otherwise take minutes.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: Where to start: a recipe, its name, its TOML file, or a model fitted with it.
        tuning: How long to search.
        holdout: Which sessions are held out for the check.
        progress: Is called with each step, and may raise `Cancelled` to end the search.
        keep: Is given the result so far whenever it changes.
        goal: What the search and the check measure.
    """
    start, goal = load_recipe(recipe), Goal.model_validate(goal)
    outer = hold_out(log, holdout, goal)
    most = outer.holdout.most_sessions or 20_000
    inner = hold_out(outer.train, outer.holdout.replace(most_sessions=most, split_date=None), goal)

    def score(candidate: Recipe, watch: Progress) -> float:
        candidate = candidate.replace(rule="sum") if candidate.reranker else candidate
        return evaluate_on(inner, candidate, watch, goal).score

    def check(candidate: Recipe, watch: Progress) -> Check:
        before, after = (evaluate_on(outer, each, watch, goal) for each in (start, candidate))
        return Check(before.score, after.score, compare(after, before), after.basis)

    space = recipe_space(outer.train, start.replace(hide_seen=True) if goal.unseen_only else start)
    found = _search(
        Tuned(start, start, "score", [], goal=goal), space, score, tuning, progress, keep
    )
    return _checked(found, check, progress, keep)


def tune_fm(
    data: FmData,
    settings: FmSettings = FmSettings(),
    tuning: Tuning = Tuning(),
    progress: Progress = silent,
    keep: Callable[[Tuned[FmSettings]], None] = _keep_nothing,
) -> Tuned[FmSettings]:
    """Search for better training settings, and check the best trial on later rows.

    Args:
        data: An event log, or a labelled table: a DataFrame or the paths of files.
        settings: Where to start. Its task and features stay as they are.
        tuning: How long to search.
        progress: Is called with each step, and may raise `Cancelled` to end the search.
        keep: Is given the result so far whenever it changes.
    """
    settings = FmSettings.model_validate(settings)
    examples = prepare(data, settings.task, settings.features, progress, test_share=0.15)
    settings = settings.replace(earlier=()).replace_at("training.stopped_after", None)
    later = examples.test
    assert later is not None

    def loss(candidate: FmSettings, watch: Progress) -> float:
        return float(examples.losses(candidate.training, examples.validation, watch).mean())

    def check(candidate: FmSettings, watch: Progress) -> Check:
        before, after = (
            examples.losses(each.training, later, watch) for each in (settings, candidate)
        )
        return Check(float(before.mean()), float(after.mean()), mean_interval(before - after))

    idle = {f"training.{name}" for name in settings.training.replace(factors=None).idle()}
    space = {path: span for path, span in settings.marked(Searched).items() if path not in idle}
    measure_name = examples.objective.loss_in_words
    found = _search(
        Tuned(settings, settings, measure_name, []), space, loss, tuning, progress, keep
    )
    return _checked(found, check, progress, keep)


def recipe_space(log: EventLog, recipe: Recipe) -> Space:
    """The recipe's searched settings, without those that cannot act on this log."""
    stats = stats_of(log)
    rates = priors_of(stats, recipe, lambda _: stats.events.astype(float)).return_rates
    idle = {*recipe.replace(hide_seen=recipe.hide_seen or bool(rates.max() < NO_RETURNS)).idle()}
    space = recipe.marked(Searched)
    if not log.has_time:
        idle |= {path for path in space if is_duration(recipe.field_at(path))}
    if log.users is None:
        idle.add("blending.customer_strength")
    advisers = tuple(f"sources.{at - len(recipe.matrices)}." for at in recipe.advisers)
    idle |= {path for path in space if path.startswith(advisers)}
    if stats.simultaneous_share >= 0.99:
        idle.add("window")
    # Weights only compare, so the first of each kind stays as it is. Votes have no strength.
    present = [name for name, count in zip(EVENT_TYPES, log.type_counts, strict=True) if count]
    idle |= {f"type_weights.{name}" for name in EVENT_TYPES if name not in present[1:]}
    strengths = [path for path in space if path.endswith(".strength")]
    idle |= {*strengths[: 1 if recipe.scorer == "sum" else None]}
    return {path: span for path, span in space.items() if not {path, path.split(".")[0]} & idle}


def _search[Tunable: Settings](
    found: Tuned[Tunable],
    space: Space,
    measure: Callable[[Tunable, Progress], float],
    tuning: Tuning,
    progress: Progress,
    keep: Callable[[Tuned[Tunable]], None],
) -> Tuned[Tunable]:
    """The best trial, not yet checked. Stop or Ctrl-C ends the search with the best so far."""
    start, trials = found.start, found.trials
    sign = 1 if found.measure == "score" else -1  # Any other measure is a loss.
    tuning = Tuning.model_validate(tuning)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=tuning.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({path: _nearest(start, path, span) for path, span in space.items()})
    began = time.monotonic()

    def report(point: Trial | None = None) -> None:
        progress(Step(f"Trial {len(trials) + 1}", time.monotonic() - began, tuning.budget, point))

    def within_budget(step: Step) -> None:
        report()
        if time.monotonic() - began > tuning.budget:
            raise TimeoutError

    top = value = measure(start, lambda step: report())
    try:
        with suppress(TimeoutError):
            while True:
                trials.append({"trial": len(trials) + 1, "value": value, "best": top})
                if value == top:
                    keep(found)
                report(trials[-1])
                if len(trials) >= tuning.most_trials:
                    break
                candidate, value = _next_trial(study, start, space, measure, sign, within_budget)
                if sign * value > sign * top:
                    found, top = replace(found, candidate=candidate), value
    except _STOPS:
        return replace(found, is_stopped=True)
    return found


def _checked[Tunable: Settings](
    found: Tuned[Tunable],
    check: Callable[[Tunable, Progress], Check],
    progress: Progress,
    keep: Callable[[Tuned[Tunable]], None],
) -> Tuned[Tunable]:
    """A stopped search is still checked. Stopping the check leaves the candidate unchecked."""

    def watch(step: Step) -> None:
        if not found.is_stopped:  # A callback that has cancelled goes on cancelling.
            progress(Step("Checking on the later period", step.done, step.total))

    try:
        keep(found)
        found = replace(found, check=check(found.candidate, watch))
    except _STOPS:
        found = replace(found, is_stopped=True)
    keep(found)
    return found


def _next_trial[Tunable: Settings](
    study: optuna.Study,
    start: Tunable,
    space: Space,
    measure: Callable[[Tunable, Progress], float],
    sign: int,
    progress: Progress,
) -> tuple[Tunable, float]:
    while True:
        progress(Step("Choosing"))
        trial, candidate = study.ask(), start
        for path, span in space.items():
            if span.between:
                value = round(trial.suggest_float(path, *span.between), 2)
            else:
                value = span.among[trial.suggest_int(path, 0, len(span.among) - 1)]
            candidate = candidate.replace_at(path, value)
        try:
            result = measure(candidate, progress)
        except Diverged:
            study.tell(trial, float("-inf"))
        else:
            study.tell(trial, sign * result)
            return candidate, result


def _nearest(start: Settings, path: str, span: Searched) -> float:
    """Where in a span the search begins."""
    value, among = start.at(path), span.among
    if span.between:
        return min(max(float(value or 0), span.between[0]), span.between[1])
    if is_duration(start.field_at(path)):
        among = tuple(map(parse_duration, among))
    return len(among) // 2 if value is None else sum(each < value for each in among[:-1])
