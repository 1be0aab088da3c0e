"""The parameters of the time split, and of a score."""

from typing import Annotated, Literal

from pydantic import Field

from recsys.core.settings import CliFlag, Settings


class Goal(Settings):
    """What a score measures. By default it is OTTO's recall@20."""

    metric: Literal["recall", "mrr", "ndcg"] = Field(
        "recall", description="What the score, its interval and verdicts measure."
    )
    k: int = Field(20, ge=1, le=10_000, title="Places", description="How many places count.")


class Holdout(Settings):
    """Which sessions are held out for scoring."""

    share: Annotated[float, CliFlag(name="held_out")] = Field(
        0.2,
        ge=0.01,
        le=0.5,
        title="Held-out share",
        description="The share of sessions, the latest to start, that is held out for scoring.",
    )
    most_sessions: Annotated[int | None, CliFlag()] = Field(
        None,
        ge=10,
        title="Most sessions scored",
        description="Score a seeded sample of the held-out sessions if there are more than this.",
    )
    seed: Annotated[int, CliFlag(name="split_seed")] = Field(
        0, ge=0, lt=2**32, description="Decides where each held-out session is cut."
    )
