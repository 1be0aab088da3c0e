"""A score beside the baselines: the verdict, and where it wins and loses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.experiments.baselines import (
    BASELINE_MEANINGS,
    BASELINE_TITLES,
    baselines,
    compared_part,
)
from recsys.experiments.comparison import Interval, compare, interval
from recsys.experiments.evaluation import Evaluation
from recsys.ingest.read import LogLike, as_log
from recsys.scoring.holdout import hold_out
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import Hits, label_counts, score_ranks
from recsys.scoring.slices import slices_of

type Row = dict[str, Any]

METRIC_HELP = {
    "score": "The goal's metric. With all targets it is 0.1 × clicks + 0.3 × carts + 0.6 × orders.",
    "recall": "The share of the labels, the items that were really chosen, that the lists hold.",
    "hit_rate": "The share of lists that hold at least one label.",
    "ndcg": "Like recall, but a hit counts more the higher it stands.",
    "mrr": "The mean of 1 / the place of a list's first hit.",
    "value": "Recall, with each item weighed by its price.",
    "hit_value": "The prices of the hits, summed. An offline figure, and no forecast of revenue.",
    "coverage": "The share of the catalogue that is ever listed.",
    "best_sellers": "The share of places that go to the 20 most popular items.",
}
OUTCOMES = {
    "better": "yours wins",
    "worse": "yours loses",
    "too close to call": "too close to call",
}
SLICE_WORDS = {
    "length": (
        "Length of the history",
        "A session's events so far, or a user's sessions.",
    ),
    "popularity": ("Head and tail items", "The head is the most popular fifth of the items."),
    "repeats": ("Repeats and new items", "Whether the wanted item was seen or bought before."),
    "customers": ("New and returning customers", "Whether the customer had an earlier session."),
    "price": ("Price", "The price of the wanted item."),
}
"""The title and meaning of each way to slice that is not a column."""


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """An evaluation, `ours`, with the `baselines` on the same labels. `scoreboard` makes one."""

    log: EventLog
    ours: Evaluation
    baselines: Mapping[str, Evaluation]

    @cached_property
    def compared(self) -> Evaluation:
        """Ours on the baselines' labels, which on a large log are a sample."""
        ours = self.ours
        if ours.sessions == self.strongest.sessions:
            return ours
        split = hold_out(self.log, ours.holdout, ours.goal)
        if split.labels.fingerprint != ours.hits.fingerprint:
            raise RecsysError("That result was scored on another log. Give the same one.")
        part, kept = compared_part(split)
        scores = score_ranks(ours.ranks[kept], part.labels, len(ours.goal.targets), ours.goal)
        return replace(
            ours,
            hits=scores.hits,
            ranks=ours.ranks[kept],
            metrics=scores.summary(),
            labels=label_counts(part.labels, ours.goal),
            sessions=part.visible.n_sessions,
        )

    @property
    def strongest(self) -> Evaluation:
        """The baseline with the highest score, other than the recipe itself."""
        others = (each for each in self.baselines.values() if each.recipe != self.ours.recipe)
        return max(others, key=lambda each: each.score)

    @property
    def strongest_title(self) -> str:
        """What to call the strongest baseline in a sentence."""
        return f"the strongest baseline ({BASELINE_TITLES[self.strongest.name]})"

    @property
    def verdict(self) -> str:
        """One sentence on ours against the strongest baseline, and any warning about it."""
        said = sentence(self.compared, self.strongest, self.strongest_title)
        said = f"On lists for {self.ours.goal.lists_for}, {said}"
        return f"{said} {self.ours.warning}" if self.ours.warning else said

    @property
    def glossary(self) -> str:
        """What those of the baselines are whose title does not say it."""
        return " ".join(said for name, said in BASELINE_MEANINGS.items() if name in self.baselines)

    def notes(self) -> list[str]:
        """How to read the scores."""
        size = f"{self.compared.sessions:,} of those {self.ours.goal.lists_for}"
        sample = f"Comparisons with the baselines are on a seeded sample of {size}."
        return self.ours.notes() + ([] if self.compared is self.ours else [sample])

    def rows(self) -> list[Row]:
        """The metrics of ours and then of each baseline, best first, with the verdict on ours."""
        ours = self.compared
        shown = [metric for metric, value in ours.metrics.items() if value is not None]

        def row(name: str, each: Evaluation, verdict: str) -> Row:
            return {"recipe": name, **{key: each.metrics[key] for key in shown}, "verdict": verdict}

        ranked = sorted(self.baselines.values(), key=lambda each: -each.score)
        others = [row(BASELINE_TITLES[e.name], e, compare(ours, e).verdict) for e in ranked]
        return [row(f"{ours.name} (yours)", ours, ""), *others]

    def slices(self, by: str, against: Evaluation | None = None) -> list[Row]:
        """For each slice: its size, our score, and our gain over another's, with 95% intervals.

        Args:
            by: "length", "popularity", "repeats", "customers", "price", or one of the log's
                `column_names`.
            against: Another evaluation on the same labels; by default the strongest baseline.
        """
        ours, other = self.ours, against or self.strongest
        split = hold_out(self.log, ours.holdout, ours.goal)
        if other.sessions < ours.sessions:
            ours, split = self.compared, compared_part(split)[0]
        compare(ours, other)  # It refuses other labels.
        rows = []
        for value, kept in slices_of(split, ours.goal, by).items():
            first, second = (_hits_on(each, split.labels, kept) for each in (ours, other))
            size = {ours.goal.lists_for: len(first.found), "labels": int(kept.sum())}
            rows.append({"slice": value, **size, **paired(first, second, other.name)})
        return rows

    def summary(self) -> Row:
        """What `recsys evaluate --json` prints."""
        spread = interval(self.ours.hits)
        return self.ours.summary() | {
            "interval": {"low": spread.low, "high": spread.high},
            "verdict": self.verdict,
            "strongest_baseline": self.strongest.name,
            "baselines": {name: beside(self.compared, b) for name, b in self.baselines.items()},
            "notes": self.notes(),
        }


def scoreboard(log: LogLike, ours: Evaluation, progress: Progress = silent) -> Scoreboard:
    """Score the baselines with an evaluation's hold-out, goal and list rules.

    Args:
        log: The event log that it was scored on.
        ours: What `evaluate` or `evaluate_lists` returned.
        progress: Is called with each step, and may raise to stop.
    """
    if not isinstance(ours, Evaluation):
        raise RecsysError("Give scoreboard the log, and then a result of evaluate.")
    log = as_log(log)
    board = Scoreboard(log, ours, baselines(log, ours.holdout, ours.goal, ours.recipe, progress))
    compare(board.compared, board.strongest)  # It refuses another log.
    return board


def sentence(ours: Evaluation, other: Evaluation, title: str) -> str:
    """The verdict on one evaluation against another, which goes by `title`."""
    gain = compare(ours, other)
    claim = {
        "better": f"{ours.name} beats {title}",
        "worse": f"{ours.name} loses to {title}",
        "too close to call": f"{ours.name} and {title} are too close to call",
    }[gain.verdict]
    change = f" ({ours.score / other.score - 1:+z.0%})" if other.score else ""
    figures = f"{ours.score:.{gain.digits}f} against {other.score:.{gain.digits}f}{change}"
    return f"{claim}: {ours.goal.title} is {figures}, on {ours.basis}."


def beside(ours: Evaluation, other: Evaluation) -> Row:
    """The other's score, and our gain over it."""
    gain = compare(ours, other)
    return {"score": other.score, "gain": vars(gain), "verdict": gain.verdict}


def paired(ours: Hits, other: Hits, name: str) -> Row:
    """Our score and our gain over the other, each with its interval."""
    spread, gain = interval(ours), compare(ours, other)
    return {
        "score": spread.value,
        "low": spread.low,
        "high": spread.high,
        "against": name,
        "its_score": other.score,
        "gain": gain.value,
        "gain_low": gain.low,
        "gain_high": gain.high,
        "verdict": gain.verdict,
    }


def gain_of(row: Row) -> Interval:
    """Of a row that `paired` made."""
    return Interval(row["gain"], row["gain_low"], row["gain_high"])


def _hits_on(scored: Evaluation, labels: Labels, kept: Flags) -> Hits:
    """As if only some labels had been held out, and only their queries."""
    part = labels.only(kept)
    hits = score_ranks(scored.ranks[kept], part, len(scored.goal.targets), scored.goal).hits
    queries = np.unique(part.query)
    return Hits(hits.found[queries], hits.possible[queries], scored.goal)
