"""Which lists to take away. The command line and the pages both go through this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from recsys.core.progress import Progress
from recsys.data.types import TARGETS, position_in
from recsys.recommend.settings import ITEM_LISTS, USER_LISTS, ItemList, UserList
lazy from recsys.data.ids import Items
lazy from recsys.data.lists import Lists
lazy from recsys.data.log import EventLog
lazy from recsys.export.lists import count_rows, write_lists
lazy from recsys.recommend.model import Model

Whom = Literal["sessions", "users", "items"]

LIST_NAMES: frozendict[Whom, tuple[str, ...]] = frozendict(
    {"sessions": TARGETS, "users": USER_LISTS, "items": ITEM_LISTS}
)


@dataclass(frozen=True)
class ListChoice:
    whom: Whom
    name: str | None  # by default the first; but a table of sessions then has all three
    k: int

    def __post_init__(self) -> None:
        self._kind()

    def lists(
        self,
        model: Model,
        sessions: EventLog | None,
        reasons: bool,
        progress: Progress,
        users: Items | None = None,
    ) -> Lists:
        """`sessions` are needed for their own lists alone. `users` are by default all."""
        if self.whom == "users":
            name = cast(UserList, self._kind())
            return model.recommend_for_users(
                users, self.k, kind=name, reasons=reasons, progress=progress
            )
        if self.whom == "items":
            kind = cast(ItemList, self._kind())
            return model.recommend_for_items(k=self.k, kind=kind, progress=progress)
        assert sessions is not None
        return model.recommend(sessions, self.k, reasons=reasons, progress=progress)

    @property
    def target(self) -> str | None:
        """Which of a session's lists to write."""
        return self.name if self.whom == "sessions" else None

    def write(self, lists: Lists, path: Path, progress: Progress) -> int:
        """Returns how many places the file holds."""
        write_lists(lists, path, self.target, progress=progress)
        return count_rows(lists, self.target or (TARGETS[0] if is_feed(path) else None))

    def _kind(self) -> str:
        names = LIST_NAMES[self.whom]
        return names[position_in(names, self.name or names[0])]


def is_feed(path: Path) -> bool:
    """A feed holds ids alone, so its lists need no reasons."""
    return path.suffix.lower() == ".json"
