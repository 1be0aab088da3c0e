"""The parameters of the time split."""

from pydantic import Field

from recsys.core.settings import Settings


class Holdout(Settings):
    """Which sessions are held out for scoring."""

    share: float = Field(
        0.2,
        ge=0.01,
        le=0.5,
        title="Held-out share",
        description="The share of sessions, the latest to start, that is held out for scoring.",
    )
    most_sessions: int | None = Field(
        None,
        ge=10,
        title="Most sessions scored",
        description="Score a seeded sample of the held-out sessions if there are more than this.",
    )
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="Decides where each held-out session is cut."
    )
