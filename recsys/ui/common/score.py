"""The current recipe's score, which follows its controls."""

from functools import partial
from pathlib import Path

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.data.stats import stats_of
from recsys.experiments.comparison import Interval, compare
from recsys.experiments.evaluation import Evaluation, baselines, evaluate
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Holdout
from recsys.ui.common import work
from recsys.ui.common.text import markup, plain
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import Job
from recsys.workspace.runs import HITS, Run, read_hits, record_run

HOLDOUT = Holdout(most_sessions=5000)
"""The pages score a sample, so that a moved slider is answered at once."""

LARGE_LOG = 20_000_000
"""Above this many events, scoring waits until it is asked for."""

PURPOSE = "score"


def scoring_job(dataset: Dataset, recipe: Recipe) -> Job[Evaluation]:
    return work.watch(PURPOSE, (dataset.id, recipe), partial(_evaluate, dataset, recipe))


def beside_baselines(dataset: Dataset, recipe: Recipe) -> tuple[Evaluation, dict[str, Evaluation]]:
    """Wait for the score that the sidebar shows, and then for those of the baselines."""
    return (
        work.computed(PURPOSE, (dataset.id, recipe), partial(_evaluate, dataset, recipe)),
        work.computed("baselines", dataset.id, partial(baselines, dataset.log, HOLDOUT)),
    )


def _evaluate(dataset: Dataset, recipe: Recipe, progress: Progress) -> Evaluation:
    evaluation = evaluate(dataset.log, recipe, holdout=HOLDOUT, progress=progress)
    record(dataset, evaluation)
    return evaluation


def record(dataset: Dataset, evaluation: Evaluation) -> Run:
    def write(path: Path) -> None:
        HITS.save(path, {}, {"found": evaluation.hits.found, "possible": evaluation.hits.possible})

    recipe, has_ties = evaluation.recipe, stats_of(dataset.log).simultaneous.any()
    return record_run(
        "recipe",
        recipe.name,
        dataset.listing,
        recipe,
        evaluation.metrics | ({"ties": "hashed"} if has_ties else {}),
        files={"hits.npz": write},
    )


def compare_runs(first: Run, second: Run) -> Interval:
    """Release 0.1.0 cut events that share a time by row, so its runs had other labels."""
    if first.metrics.get("ties") != second.metrics.get("ties"):
        raise RecsysError(
            "The older run was scored with other events hidden, so these do not compare. "
            "Restore it to the controls, which scores it again."
        )
    return compare(read_hits(first), read_hits(second))


def show_score(job: Job[Evaluation], dataset: Dataset, recipe: Recipe) -> None:
    if not job.wait(2 * work.PATIENCE):
        work.follow_job(job, "sidebar score")
        return
    now = work.outcome(job, PURPOSE, (dataset.id, recipe), key="sidebar score")
    trail = st.session_state.get("scores", {}).get(dataset.id, [])
    if not trail or trail[-1].recipe != recipe:
        trail = [*trail[-1:], now]
        st.session_state["scores"] = {dataset.id: trail}
    change = compare(now.hits, trail[0].hits) if len(trail) == 2 else None
    sample = "a sample of " if now.sessions < now.held_out else ""
    st.metric(
        markup(t"Score on {sample}{now.sessions:,} sessions"),
        f"{now.score:.4f}",
        f"{change.value:+z.4f}" if change else None,
        delta_color="off" if change and change.verdict == "too close to call" else "normal",
        delta_arrow="off" if change and not change.value else "auto",
        delta_description=(change.verdict if change.value else "no change") if change else None,
        help=plain(
            " ".join(
                ["OTTO's weighted recall@20, and its change since the last setting.", *now.notes()]
            )
        ),
    )
