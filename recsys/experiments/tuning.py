"""Search for better settings on an inner period, and report on a later one."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

lazy import optuna

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, Step, silent
from recsys.core.settings import Settings, parse_duration
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import EVENT_TYPES
from recsys.experiments.comparison import compare, mean_interval
from recsys.experiments.evaluation import evaluate_on
from recsys.experiments.settings import Tuning
from recsys.experiments.tuned import Check, Trial, Tuned
from recsys.fm.inputs.tables import FmData
from recsys.fm.objectives.metrics import row_losses
from recsys.fm.preparing.examples import prepare
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.descent import Diverged, fit_parameters
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Holdout
from recsys.scoring.split import split_log

Space = Mapping[str, list[Any] | tuple[float, float]]
"""Per dotted path: ordered choices, or a range."""

_WINDOWS = [parse_duration(text) for text in ("2m", "10m", "1h", "6h", "24h", "7d", "unlimited")]
_WEIGHTS = [0.25, 0.5, 1, 2, 3, 4, 6, 10, 20]
_BLENDING: Space = {
    "blending.history_decay": (0, 3),
    "blending.seen_strength": [0.1, 0.5, 1, 2, 5, 10, 20],
    "blending.two_hop": (0, 3),
    "blending.trend": (0, 1),
    "blending.popularity": (-0.3, 0.5),
}
_PENALTIES = [0.00001, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
_FM_SPACE: Space = {
    "training.factors": [2, 4, 8, 16, 32, 64],
    "training.learning_rate": [0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.2, 0.4],
    "training.weight_penalty": _PENALTIES,
    "training.factor_penalty": _PENALTIES,
}
_SIGNS = frozendict({"score": 1, "log loss": -1})  # Of a change for the better.
_STOPS = (Cancelled, KeyboardInterrupt)


def _keep_nothing(tuned: Tuned[Any]) -> None:
    """The caller wants only the result."""


def tune_recipe(
    log: EventLog,
    recipe: Recipe,
    tuning: Tuning = Tuning(),
    holdout: Holdout = Holdout(),
    progress: Progress = silent,
    keep: Callable[[Tuned[Recipe]], None] = _keep_nothing,
) -> Tuned[Recipe]:
    """`keep` is given the result so far whenever it changes.

    A reranking recipe is tuned on its candidates, since a trial would otherwise take minutes.
    """
    outer = split_log(log, holdout)
    inner = split_log(outer.train, holdout.replace(most_sessions=holdout.most_sessions or 20_000))

    def score(candidate: Recipe, watch: Progress) -> float:
        candidate = candidate.replace(rule="sum") if candidate.reranker else candidate
        return evaluate_on(inner, candidate, watch).score

    def check(candidate: Recipe, watch: Progress) -> Check:
        before, after = (evaluate_on(outer, each, watch).hits for each in (recipe, candidate))
        return Check(before.score, after.score, compare(after, before))

    space = _recipe_space(outer.train, recipe)
    found = _search(recipe, space, "score", score, tuning, progress, keep)
    return _checked(found, check, progress, keep)


def tune_fm(
    data: FmData,
    settings: FmSettings,
    tuning: Tuning = Tuning(),
    progress: Progress = silent,
    keep: Callable[[Tuned[FmSettings]], None] = _keep_nothing,
) -> Tuned[FmSettings]:
    """Only the training settings are searched. `keep` is as for `tune_recipe`."""
    examples = prepare(data, settings.task, settings.features, progress, test_share=0.15)
    settings = settings.replace(earlier=()).replace_at("training.stopped_after", None)
    later = examples.test
    assert later is not None

    def losses(candidate: FmSettings, rows: EncodedRows, watch: Progress) -> Any:
        fitted = fit_parameters(examples.training, examples.validation, candidate.training, watch)
        return row_losses(rows.labels, fitted.parameters.score(rows))

    def loss(candidate: FmSettings, watch: Progress) -> float:
        return float(losses(candidate, examples.validation, watch).mean())

    def check(candidate: FmSettings, watch: Progress) -> Check:
        before, after = (losses(each, later, watch) for each in (settings, candidate))
        return Check(float(before.mean()), float(after.mean()), mean_interval(before - after))

    found = _search(settings, _FM_SPACE, "log loss", loss, tuning, progress, keep)
    return _checked(found, check, progress, keep)


def _recipe_space(log: EventLog, recipe: Recipe) -> Space:
    space: dict[str, Any] = {"last_events": [10, 20, 30, 50, 100, 200, 500]}
    space["neighbours"] = [10, 20, 40, 70, 100]
    if log.has_time and stats_of(log).simultaneous_share < 0.99:
        space["window"] = _WINDOWS
    present = [name for name, count in zip(EVENT_TYPES, log.type_counts, strict=True) if count]
    space |= {f"type_weights.{name}": _WEIGHTS for name in present[1:]}
    if recipe.scorer == "sum":
        strengths = [0, 0.05, 0.1, 0.2, 0.5, 1, 2]
        space |= {f"matrices.{at}.strength": strengths for at in range(1, len(recipe.matrices))}
        space |= _BLENDING
    return space


def _search[Tunable: Settings](
    start: Tunable,
    space: Space,
    measure_name: str,
    measure: Callable[[Tunable, Progress], float],
    tuning: Tuning,
    progress: Progress,
    keep: Callable[[Tuned[Tunable]], None],
) -> Tuned[Tunable]:
    """The best trial, not yet checked. Stop or Ctrl-C ends the search with the best so far."""
    sign = _SIGNS[measure_name]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=tuning.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({path: _nearest(start.at(path), span) for path, span in space.items()})
    began, trials = time.monotonic(), list[Trial]()

    def report(point: Trial | None = None) -> None:
        progress(Step(f"Trial {len(trials) + 1}", time.monotonic() - began, tuning.budget, point))

    def within_budget(step: Step) -> None:
        report()
        if time.monotonic() - began > tuning.budget:
            raise TimeoutError

    top = value = measure(start, lambda step: report())
    found = Tuned(start, start, measure_name, trials)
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
            if isinstance(span, list):
                value = span[trial.suggest_int(path, 0, len(span) - 1)]
            else:
                value = round(trial.suggest_float(path, *span), 2)
            candidate = candidate.replace_at(path, value)
        try:
            result = measure(candidate, progress)
        except Diverged:
            study.tell(trial, float("-inf"))
        else:
            study.tell(trial, sign * result)
            return candidate, result


def _nearest(value: float | None, span: list[Any] | tuple[float, float]) -> float:
    """Where in a span the search begins."""
    if isinstance(span, tuple):
        return min(max(value or 0, span[0]), span[1])
    return len(span) // 2 if value is None else min(sum(s < value for s in span), len(span) - 1)
