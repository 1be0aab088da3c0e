"""Score a file of lists against a file of labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys.core.errors import RecsysError
from recsys.core.files import as_path
from recsys.scoring.label_files import read_labels
from recsys.scoring.list_files import read_list_rows
from recsys.scoring.metrics import Hits, label_counts, score, thin_evidence
from recsys.scoring.outside import lined_up
from recsys.scoring.settings import Goal


@dataclass(frozen=True)
class ScoredSubmission:
    hits: Hits
    summary: dict[str, Any]


def score_submission(
    submission: str | Path, labels: str | Path, goal: Goal = Goal()
) -> ScoredSubmission:
    """Score a file of lists. A labelled row that is absent finds nothing.

    Args:
        submission: The path of a submission, a long table, or JSON from each id to its items.
        labels: The path of the truth, as OTTO's JSON Lines, for sessions or for users.
        goal: The target, the metric, and how many ids of each row count.
    """
    path, goal = as_path(submission), Goal.model_validate(goal)
    if goal.unseen_only or goal.metric == "value":
        raise RecsysError(
            "A file of labels tells neither what was seen nor what it costs. "
            "For that goal, score the lists on the log itself (--outside, of recsys evaluate)."
        )
    truth, lists_for = read_labels(as_path(labels))
    goal = goal.replace(lists_for=lists_for)
    if goal.target != "all":
        truth = truth.only(truth.target == goal.targets.index(goal.target))
        if not len(truth):
            raise RecsysError(f"{as_path(labels).name} holds no {goal.target}.")
    given = lined_up(read_list_rows(path, goal.query), truth, goal)
    scores, counts = score(given.lists, truth, goal), label_counts(truth, goal)
    basis = {lists_for: len(truth.query_ids), "labels": len(truth), "labels_by_target": counts}
    notes = [*scores.hits.notes(), *given.notes, *thin_evidence(counts)]
    return ScoredSubmission(scores.hits, scores.summary() | basis | given.counts | {"notes": notes})
