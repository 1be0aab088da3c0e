"""The parameters of the time split, and of a score."""

from typing import Annotated, Literal

from pydantic import Field

from recsys.core.settings import CliFlag, Settings

Metric = Literal["recall", "hit-rate", "ndcg", "mrr", "value"]


class Goal(Settings):
    """What a score measures. By default it is OTTO's recall@20."""

    lists_for: Literal["sessions", "users"] = Field(
        "sessions",
        description="Predict the rest of each session, or each known user's next order.",
    )
    target: Annotated[Literal["all", "clicks", "carts", "orders"], CliFlag()] = Field(
        "all",
        description="What a session's list should predict. 'all' weighs clicks, carts and orders "
        "by 0.1, 0.3 and 0.6, as OTTO does.",
    )
    metric: Annotated[Metric, CliFlag()] = Field(
        "recall",
        description="What the score measures. 'value' is recall with each item weighed by its "
        "price.",
    )
    k: Annotated[int, CliFlag()] = Field(
        20, ge=1, le=10_000, title="List length", description="How many places of a list count."
    )
    unseen_only: Annotated[bool, CliFlag()] = Field(
        False,
        description="Leave what a session has seen, or a user has bought, out of lists and labels.",
    )
    count_unknown: Annotated[bool, CliFlag()] = Field(
        False,
        title="Count unknown items",
        description="Keep the items that training lacks among the labels.",
    )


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
