"""The parameters of the time split."""

from typing import Annotated

from pydantic import Field

from recsys.core.settings import CliFlag, Settings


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
        0, ge=0, lt=2**32, title="Seed", description="Decides where each held-out session is cut."
    )
