"""The parameters of a search, and those of a score as flags."""

from typing import Annotated

from pydantic import Field

from recsys.core.settings import CliFlag, Duration, Settings
from recsys.scoring.settings import Goal, Holdout


class Tuning(Settings):
    budget: Annotated[Duration, CliFlag()] = Field(
        30.0, title="Time budget", description="The search ends after this long."
    )
    most_trials: Annotated[int, CliFlag()] = Field(
        1000, ge=2, le=100_000, description="It also ends after this many."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Decides which trials it makes.")


def as_flags(holdout: Holdout, goal: Goal) -> str:
    """
    >>> as_flags(Holdout(most_sessions=5000), Goal(k=5, unseen_only=True))
    ' --most-sessions 5000 -k 5 --unseen-only'
    """
    flags = ""
    for settings in (holdout, goal):
        marks = settings.marked(CliFlag)
        for name, value in settings.model_dump(mode="json", exclude_defaults=True).items():
            spelled = f"--{marks[name].name or name}".replace("_", "-")
            flag = next(iter(marks[name].spellings), spelled)
            flags += f" {flag}" if value is True else f" {flag} {value}"
    return flags
