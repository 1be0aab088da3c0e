"""What a search found, and what it recommends."""

from dataclasses import dataclass
from typing import Any

from recsys.core.settings import Settings
from recsys.experiments.comparison import Interval, differences
from recsys.scoring.settings import Goal

Trial = dict[str, float]
Changes = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Check:
    """The measure on the later period, which the search never saw."""

    start: float
    candidate: float
    gain: Interval  # above 0 is better, whichever way the measure runs
    basis: str = ""  # for a recipe: the labels behind it, and their date


@dataclass(frozen=True)
class Tuned[Tunable: Settings]:
    """The best trial is only a `candidate` until the check shows that it beats the start."""

    start: Tunable
    candidate: Tunable
    measure: str
    trials: list[Trial]
    is_stopped: bool = False
    check: Check | None = None
    goal: Goal | None = None  # of a recipe's search

    @property
    def gain(self) -> Interval | None:
        """Of the candidate over the start."""
        return self.check.gain if self.check else None

    @property
    def verdict(self) -> str:
        return self.gain.verdict if self.gain else "not checked"

    @property
    def is_better(self) -> bool:
        return self.verdict == "better"

    @property
    def best(self) -> Tunable:
        """The recommended settings."""
        return self.candidate if self.is_better else self.start

    @property
    def before(self) -> float | None:
        """The measure of the start on the later period."""
        return self.check.start if self.check else None

    @property
    def after(self) -> float | None:
        """The measure of `best` on the later period."""
        return self.check.candidate if self.check and self.is_better else self.before

    @property
    def changes(self) -> Changes:
        return changes_between(self.start, self.best)

    @property
    def candidate_changes(self) -> Changes:
        return changes_between(self.start, self.candidate)

    def summary(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            **({"goal": self.goal.model_dump()} if self.goal else {}),
            **({"checked_on": self.check.basis} if self.check and self.check.basis else {}),
            "before": self.before,
            "after": self.after,
            "gain": vars(self.gain) if self.gain else None,
            "verdict": self.verdict,
            "trials": len(self.trials),
            "changes": {name: new for name, (_, new) in self.changes.items()},
            "candidate": {
                "after": self.check.candidate if self.check else None,
                "changes": {name: new for name, (_, new) in self.candidate_changes.items()},
            },
        }


def changes_between(old: Settings, new: Settings) -> Changes:
    return differences(old.model_dump(mode="json"), new.model_dump(mode="json"))
