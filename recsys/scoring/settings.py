"""The parameters of the time split, and of a score."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from recsys.core.errors import RecsysError
from recsys.core.settings import CliFlag, Settings
from recsys.data.types import TARGETS

Metric = Literal["recall", "hit-rate", "ndcg", "mrr", "value"]
METRIC_NAMES: dict[Metric, str] = {
    "recall": "Recall",
    "hit-rate": "Hit rate",
    "ndcg": "NDCG",
    "mrr": "MRR",
    "value": "Value recall",
}


class Goal(Settings):
    """What a score measures. By default it is OTTO's recall@20."""

    lists_for: Annotated[Literal["sessions", "users"], CliFlag(spellings=("--for",))] = Field(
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
    k: Annotated[int, CliFlag(spellings=("-k", "--k"))] = Field(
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

    @model_validator(mode="after")
    def _users_order(self) -> Self:
        if self.lists_for == "users" and self.target in ("clicks", "carts"):
            raise RecsysError("A user's list is scored on their next order. Leave the target out.")
        return self

    @property
    def query(self) -> Literal["session", "user"]:
        return "session" if self.lists_for == "sessions" else "user"

    @property
    def targets(self) -> tuple[str, ...]:
        """What each of a query's lists predicts."""
        return TARGETS if self.lists_for == "sessions" else TARGETS[-1:]

    @property
    def title(self) -> str:
        """
        >>> Goal().title, Goal(metric="ndcg", k=5, target="orders", unseen_only=True).title
        ('Recall@20', 'NDCG@5 of unseen orders')
        """
        name, target = f"{METRIC_NAMES[self.metric]}@{self.k}", self.target.replace("all", "items")
        if self.lists_for == "users":
            name += f" of {'first buys in ' if self.unseen_only else ''}users' next orders"
        elif self.unseen_only or self.target != "all":
            name += f" of {'unseen ' if self.unseen_only else ''}{target}"
        return name + (" (unknown items count)" if self.count_unknown else "")


class Holdout(Settings):
    """Which sessions are held out for scoring."""

    share: Annotated[float, CliFlag(name="held_out")] = Field(
        0.2,
        ge=0.01,
        le=0.5,
        title="Held-out share",
        description="The share of sessions, the latest to start, that is held out for scoring.",
    )
    split_date: Annotated[datetime | None, CliFlag("YYYY-MM-DD[THH:MM]")] = Field(
        None,
        description="Hold out the sessions that start from this date or time on, in the log's time "
        "zone, in place of a share.",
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
