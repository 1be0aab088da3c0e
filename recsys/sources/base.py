"""The two kinds of source. A subclass holds its settings as fields, and its logic as methods."""

from __future__ import annotations  # Or NamedTuple resolves the lazy imports, and --help is slow.

from abc import abstractmethod
from collections.abc import Mapping
from operator import itemgetter
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from recsys.core.progress import Progress
from recsys.core.settings import Searched, Settings
from recsys.data.types import TARGETS, Target
from recsys.sources.controls import Controls
lazy from recsys.core.arrays import Array, Flags, Ints
lazy from recsys.data.log import EventArrays, EventLog
lazy from recsys.sources.customers.habits import Habits
lazy from recsys.sources.neighbours import NeighbourMatrix

type Learned = Mapping[str, Array]
"""What a `QuerySource` keeps of a log. It is saved with the model."""


class Queries(NamedTuple):
    """A batch of sessions, in the model's codes. An item that the model lacks has a higher code.

    A query for a user's list is a session without events.
    """

    events: EventArrays
    user: Ints  # per session; -1 for a guest, or a user that the model lacks
    start: Ints  # per session, its first time; NEVER for one that follows the whole log
    habits: Habits | None = None  # for a source that needs them, if any query has a known user


class Source(Settings):
    """Proposes items, with weights that the recipe's scorer adds up."""

    kind: str = Field(description="Which source this is.")
    name: str = Field(
        default_factory=itemgetter("kind"),
        min_length=1,
        max_length=40,
        description="What reasons call it; by default its kind.",
    )
    strength: Annotated[float, Searched((0, 0.05, 0.1, 0.2, 0.5, 1, 2))] = Field(
        1, ge=0, le=100, description="How much it counts beside the others."
    )
    lists: tuple[Target, ...] = Field(TARGETS, description="The lists that it adds candidates to.")

    @property
    def suits_baskets(self) -> bool:
        """Whether it tells a basket's items apart. On baskets, those that do replace the rest."""
        return True

    @abstractmethod
    def fit(self, log: EventLog, controls: Controls, progress: Progress) -> Any:
        """What it learns. The log remembers that, so a change elsewhere in a recipe is free."""

    def _key(self) -> Settings:
        return self.replace(name=self.kind, strength=1, lists=TARGETS)


class ItemSource(Source):
    """Item → items."""

    @abstractmethod
    def learn(self, log: EventLog, progress: Progress) -> NeighbourMatrix:
        """A row for each of the log's items."""

    def fit(self, log: EventLog, controls: Controls, progress: Progress) -> NeighbourMatrix:
        size = log.n_items
        return log.memo.get(self._key(), lambda: self.learn(log, progress).checked(size, size))

    def rows(
        self, log: EventLog, controls: Controls, items: Flags, progress: Progress
    ) -> NeighbourMatrix:
        """The flagged items' rows, as `fit` has them. Any other row may be empty."""
        return self.fit(log, controls, progress)


class QuerySource(Source):
    """Session or user → items."""

    reason: ClassVar[str] = "Suits this session"
    needs_habits: ClassVar[bool] = False
    needs_events: ClassVar[bool] = False  # Then it has nothing to say in a user's list.

    @abstractmethod
    def learn(self, log: EventLog, progress: Progress) -> Learned: ...

    @abstractmethod
    def candidates(self, learned: Learned, queries: Queries) -> NeighbourMatrix:
        """A row for each query."""

    def check(self, learned: Learned, n_items: int) -> None:
        """`expect` what its kernels rely on, since a saved file may hold anything."""

    def fit(self, log: EventLog, controls: Controls, progress: Progress) -> Learned:
        return log.memo.get(self._key(), lambda: self.learn(log, progress))
