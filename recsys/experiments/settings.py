"""The parameters of a search."""

from typing import Annotated

from pydantic import Field

from recsys.core.settings import CliFlag, Duration, Settings


class Tuning(Settings):
    budget: Annotated[Duration, CliFlag()] = Field(
        30.0, title="Time budget", description="The search ends after this long."
    )
    most_trials: Annotated[int, CliFlag()] = Field(
        1000, ge=2, le=100_000, description="It also ends after this many."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Decides which trials it makes.")
