"""The current recipe's score, which follows its controls and the goal."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.data.stats import stats_of
from recsys.experiments.baselines import BASELINE_TITLES, baselines
from recsys.experiments.comparison import Interval, compare, interval
from recsys.experiments.evaluation import Evaluation, evaluate
from recsys.experiments.scoreboard import Scoreboard
from recsys.recommend.settings import Recipe
from recsys.scoring.metrics import thin_evidence
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import TooFewSessions
from recsys.ui.common import state, work
from recsys.ui.common.goal import GOAL, HOLDOUT, SPLIT
from recsys.ui.common.text import markup, plain, show_errors
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import Job, find_job
from recsys.workspace.runs import Run, goal_of, read_hits, record_run, save_hits

LARGE_LOG = 20_000_000
"""Above this many events, scoring waits until it is asked for."""

PURPOSE = "score"

_SMALL_LOG = 600_000
_CHANGES = {
    "better": "really better than the start",
    "worse": "really worse than the start",
    "too close to call": "may be chance",
}
_MEANINGS = {
    "recall": "The share of what shoppers went on to choose that the lists held.",
    "hit-rate": "The share of lists that held something that the shopper went on to choose.",
    "mrr": "The mean of 1 / the rank of each list's first hit.",
    "ndcg": "Hits, which count for more the higher they stand; 1 is a perfect order.",
    "value": "The share, by price, of what shoppers went on to choose that the lists held.",
}


class ScoreInputs(NamedTuple):
    """All that decides a score."""

    dataset: str
    recipe: Recipe
    holdout: Holdout
    goal: Goal


def inputs_of(dataset: Dataset, recipe: Recipe, goal: Goal | None = None) -> ScoreInputs:
    return ScoreInputs(dataset.id, recipe, SPLIT.get(), goal or GOAL.get())


def scoring_job(dataset: Dataset, recipe: Recipe, goal: Goal | None = None) -> Job[Evaluation]:
    inputs = inputs_of(dataset, recipe, goal)
    return work.watch(PURPOSE, inputs, partial(_recorded, dataset, inputs))


def scored(dataset: Dataset, recipe: Recipe) -> Evaluation:
    """Wait for the score that the sidebar shows."""
    inputs = inputs_of(dataset, recipe)
    return work.computed(PURPOSE, inputs, partial(_recorded, dataset, inputs))


def beside_baselines(dataset: Dataset, ours: Evaluation) -> Scoreboard:
    """Go no further until the baselines are scored."""
    return Scoreboard(dataset.log, ours, work.followed(*_baselines_of(dataset, ours)))


def _baselines_of(
    dataset: Dataset, ours: Evaluation
) -> tuple[str, Hashable, Callable[[Progress], dict[str, Evaluation]]]:
    rules = ours.recipe and (ours.recipe.list_rules, ours.recipe.hide_seen)
    score_all = partial(baselines, dataset.log, ours.holdout, ours.goal, ours.recipe)
    return "baselines", (dataset.id, ours.holdout, ours.goal, rules), score_all


def _evaluate(dataset: Dataset, inputs: ScoreInputs, progress: Progress) -> Evaluation:
    """The log remembers it, since the starting settings' score is wanted again at every move."""
    log, (_, recipe, holdout, goal) = dataset.log, inputs
    scoring = partial(evaluate, log, recipe, holdout=holdout, goal=goal, progress=progress)
    return log.memo.get(inputs, scoring)


def _recorded(dataset: Dataset, inputs: ScoreInputs, progress: Progress) -> Evaluation:
    record(dataset, evaluation := _evaluate(dataset, inputs, progress))
    return evaluation


def record(dataset: Dataset, evaluation: Evaluation) -> Run:
    assert evaluation.recipe
    about = {
        "goal": evaluation.goal.model_dump(mode="json"),
        "holdout": evaluation.holdout.model_dump(mode="json"),
        "basis": evaluation.basis,
        "digits": interval(evaluation.hits).digits,
        **({"ties": "hashed"} if stats_of(dataset.log).simultaneous.any() else {}),
    }
    return record_run(
        "recipe",
        evaluation.name,
        dataset.listing,
        evaluation.recipe,
        {**evaluation.metrics, **about},
        files={"hits.npz": partial(save_hits, evaluation.hits)},
    )


def holdout_of(run: Run) -> Holdout:
    """Release 0.1.0 had only one."""
    return Holdout.model_validate(run.metrics.get("holdout", HOLDOUT))


def compare_runs(first: Run, second: Run) -> Interval:
    """Release 0.1.0 cut events that share a time by row, so its runs had other labels."""
    if goal_of(first) == goal_of(second) and first.metrics.get("ties") != second.metrics.get(
        "ties"
    ):
        raise RecsysError(
            "The older run was scored with other events hidden, so these do not compare. "
            "Restore it to the controls, which scores it again."
        )
    return compare(read_hits(first), read_hits(second))


def show_later(dataset: Dataset, recipe: Recipe, goal: Goal) -> None:
    """The score, its change against the start and the strongest baseline's, after the page."""
    inputs = inputs_of(dataset, recipe, goal)
    if len(dataset.log) <= LARGE_LOG or work.is_asked("Score these settings", PURPOSE, inputs):
        with st.container(key="score"):
            work.later(partial(_show, dataset, inputs))


def _show(dataset: Dataset, inputs: ScoreInputs) -> None:
    job = scoring_job(dataset, inputs.recipe, inputs.goal)
    if not job.wait(2 * work.PATIENCE):
        work.follow_job(job, "sidebar score")
        return
    try:
        now = work.outcome(job, PURPOSE, inputs, key="sidebar score")
    except TooFewSessions as error:
        st.caption(plain(error))
        return
    figure, start = st.empty(), inputs._replace(recipe=state.starting_recipe())
    change = None
    if start != inputs:
        with show_errors():
            scoring = partial(_evaluate, dataset, start)
            change = compare(now, work.followed("starting score", start, scoring))
    _metric(figure, now, change)
    notes = [_baseline_in_words(dataset, now), *thin_evidence(now.labels)]
    st.caption(plain(" ".join(notes)))


def _metric(place: DeltaGenerator, now: Evaluation, change: Interval | None = None) -> None:
    spread = interval(now.hits)
    said = [
        f"{_MEANINGS[now.goal.metric]} Its 95% interval is {spread.range_text()}.",
        *([f"That of its change is {change.range_text('+')}."] if change else []),
        *now.notes(),
    ]
    place.metric(
        markup(t"{now.goal.title} on {now.sessions:,} {now.goal.lists_for}"),
        spread.text(),
        change.text("+") if change else None,
        delta_color="off" if change and change.verdict == "too close to call" else "normal",
        delta_arrow="off",
        delta_description=change_in_words(change) if change else None,
        help=plain(" ".join(said)),
    )


def verdict_banner(sentence: str, verdict: str) -> None:
    {"better": st.success, "worse": st.warning}.get(verdict, st.info)(plain(sentence))


def change_in_words(change: Interval) -> str:
    return _CHANGES[change.verdict] if change.value else "as at the start"


def _baseline_in_words(dataset: Dataset, ours: Evaluation) -> str:
    """On a larger log they would slow the controls down, so it waits for the verdict's page."""
    purpose, inputs, score_all = _baselines_of(dataset, ours)
    if len(dataset.log) > _SMALL_LOG and not find_job((purpose, inputs)):
        return "The baselines are under Is it any good?"
    job = work.watch(purpose, inputs, score_all)
    if not job.wait(work.PATIENCE / 10):
        work.rerun_after(job)
        return "Scoring the baselines…"
    if job.error:
        return ""
    best = Scoreboard(dataset.log, ours, job.result()).strongest
    score = f"{best.score:.{interval(ours.hits).digits}f}"
    return f"Strongest baseline: {score}, {BASELINE_TITLES[best.name]}."
