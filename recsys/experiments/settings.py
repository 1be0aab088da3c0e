"""The parameters of a search."""

from pydantic import Field

from recsys.core.settings import Duration, Settings


class Tuning(Settings):
    budget: Duration = Field(
        30.0, title="Time budget", description="The search ends after this long."
    )
    most_trials: int = Field(
        1000, ge=2, le=100_000, title="Most trials", description="It also ends after this many."
    )
    seed: int = Field(0, ge=0, lt=2**32, title="Seed", description="Decides which trials it makes.")
