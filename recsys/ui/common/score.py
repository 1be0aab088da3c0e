"""The current recipe's score, which follows its controls and the goal."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.data.stats import stats_of
from recsys.experiments.baselines import baselines
from recsys.experiments.comparison import Interval, compare
from recsys.experiments.evaluation import Evaluation, evaluate
from recsys.experiments.scoreboard import Scoreboard
from recsys.recommend.settings import Recipe
from recsys.scoring.metrics import thin_evidence
from recsys.scoring.settings import Goal, Holdout
from recsys.ui.common import work
from recsys.ui.common.goal import GOAL, HOLDOUT, SPLIT
from recsys.ui.common.text import markup, plain
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import Job
from recsys.workspace.runs import Run, goal_of, read_hits, record_run, save_hits

LARGE_LOG = 20_000_000
"""Above this many events, scoring waits until it is asked for."""

PURPOSE = "score"


class ScoreInputs(NamedTuple):
    """All that decides a score."""

    dataset: str
    recipe: Recipe
    holdout: Holdout
    goal: Goal


def inputs_of(dataset: Dataset, recipe: Recipe) -> ScoreInputs:
    return ScoreInputs(dataset.id, recipe, SPLIT.get(), GOAL.get())


def scoring_job(dataset: Dataset, recipe: Recipe) -> Job[Evaluation]:
    inputs = inputs_of(dataset, recipe)
    return work.watch(PURPOSE, inputs, partial(_evaluate, dataset, inputs))


def scored(dataset: Dataset, recipe: Recipe) -> Evaluation:
    """Wait for the score that the sidebar shows."""
    inputs = inputs_of(dataset, recipe)
    return work.computed(PURPOSE, inputs, partial(_evaluate, dataset, inputs))


def beside_baselines(dataset: Dataset, ours: Evaluation) -> Scoreboard:
    """Go no further until the baselines are scored. The sidebar does not wait for them."""
    rules = ours.recipe and (ours.recipe.list_rules, ours.recipe.hide_seen)
    score_all = partial(baselines, dataset.log, ours.holdout, ours.goal, ours.recipe)
    inputs = (dataset.id, ours.holdout, ours.goal, rules)
    return Scoreboard(dataset.log, ours, work.followed("baselines", inputs, score_all))


def _evaluate(dataset: Dataset, inputs: ScoreInputs, progress: Progress) -> Evaluation:
    _, recipe, holdout, goal = inputs
    evaluation = evaluate(dataset.log, recipe, holdout=holdout, goal=goal, progress=progress)
    record(dataset, evaluation)
    return evaluation


def record(dataset: Dataset, evaluation: Evaluation) -> Run:
    assert evaluation.recipe
    about = {
        "goal": evaluation.goal.model_dump(mode="json"),
        "holdout": evaluation.holdout.model_dump(mode="json"),
        "basis": evaluation.basis,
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


def show_score(job: Job[Evaluation], dataset: Dataset, recipe: Recipe) -> None:
    if not job.wait(2 * work.PATIENCE):
        work.follow_job(job, "sidebar score")
        return
    now = work.outcome(job, PURPOSE, inputs_of(dataset, recipe), key="sidebar score")
    alike = dataset.id, now.holdout, now.goal
    trail = st.session_state.get("scores", {}).get(alike, [])
    if not trail or trail[-1].recipe != recipe:
        trail = [*trail[-1:], now]
        st.session_state["scores"] = {alike: trail}
    change = compare(now.hits, trail[0].hits) if len(trail) == 2 else None
    sample = "a sample of " if now.sessions < now.held_out else ""
    meaning = f"{now.goal.title}, and its change since the last setting."
    st.metric(
        markup(t"Score on {sample}{now.sessions:,} {now.goal.lists_for}"),
        f"{now.score:.4f}",
        f"{change.value:+z.4f}" if change else None,
        delta_color="off" if change and change.verdict == "too close to call" else "normal",
        delta_arrow="off" if change and not change.value else "auto",
        delta_description=(change.verdict if change.value else "no change") if change else None,
        help=plain(" ".join([meaning, *now.notes()])),
    )
    st.caption(plain(" ".join([f"{now.goal.title}, on {now.basis}.", *thin_evidence(now.labels)])))
