"""The one pass over the rows, which gathers their events in the order of the files."""

from collections import Counter, defaultdict
from contextlib import closing
from functools import partial

import numpy as np

from recsys.errors import RecsysError
from recsys.events import limits
from recsys.events.aliases import plain
from recsys.events.assemble import assemble
from recsys.events.cells import composed, text
from recsys.events.coding import Growing, IdColumn, TextColumn
from recsys.events.formats.sheet import UNNAMED
from recsys.events.interpret import Events, interpret
from recsys.events.joins import most_frequent
from recsys.events.log import USER, EventLog, LazyColumn
from recsys.events.orders import whole_orders
from recsys.events.plan import Plan
from recsys.events.questions import WhichEvents
from recsys.events.receipt import Tally
from recsys.memory import require_memory
from recsys.progress import Progress, Step
from recsys.threads import mapped_ahead

_EVENT_BYTES = 22
_MOST_UNKNOWN_NAMES = 500  # With more, it is not a column of event names.


class NoEventLeft(RecsysError):
    def __init__(self, left_out: Counter[str]) -> None:
        listed = "; ".join(f"{count:,}: {reason}" for reason, count in left_out.most_common(5))
        super().__init__(f"No event is left. Rows left out: {listed}. Check those settings.")
        self.left_out = left_out


class Collector:
    def __init__(self) -> None:
        self.tally = Tally()
        self._session, self._item = IdColumn(), IdColumn()
        self._time, self._type = Growing(np.int64), Growing(np.int8)
        self._user, self._item_name = TextColumn(), TextColumn()
        self._extras: dict[str, TextColumn] = defaultdict(TextColumn)
        self._spellings: dict[str, str] = {}  # Files may spell one column in different ways.
        self._unknown_names: Counter[str] = Counter()

    def read(self, plan: Plan, stage: str, progress: Progress) -> int:
        """Add a sheet's events. Gives its number of rows."""
        sheet, own, start = plan.sheet, Tally(), len(self._type)
        rows = whole_orders(sheet, plan.roles) if plan.roles.has_order_lines else sheet.batches()
        names = self._extra_names(plan.extra_columns)
        progress(Step(stage))
        with closing(mapped_ahead(partial(interpret, plan), rows)) as batches:
            for number, events in enumerate(batches):
                verdicts, rejects = events.verdicts, events.verdicts.rejects
                for tally in (own, self.tally):
                    tally.add(verdicts.n_rows, verdicts.ignored, rejects)
                if own.rejected.total() > limits.LISTED_REJECTS:
                    own.refuse_if_mostly_broken(sheet.name)
                self._add(events, names)
                if number == 2:  # Far enough in to tell the whole.
                    _require_room(len(self._type) - start, events)
                progress(Step(stage, min(1, events.done)))
        own.refuse_if_mostly_broken(sheet.name)
        return own.rows

    def log(self, has_time: bool, time_zone: str) -> EventLog:
        """The events as a log. Where sessions are yet to be derived, each user is one."""
        if self._unknown_names:
            raise WhichEvents(self._unknown_names)
        if not (length := len(self._type)):
            raise NoEventLeft(self.tally.ignored + self.tally.rejected)
        finished = mapped_ahead(IdColumn.finish, (self._session, self._item))
        (session, session_ids), (item, item_ids) = finished
        for column in (self._user, self._item_name, *self._extras.values()):
            if column:
                column.pad_to(length)
        columns: dict[str, LazyColumn] = {} if self._user.is_empty else {USER: self._user}
        for name, column in self._extras.items():
            if not (name.startswith(UNNAMED) and column.is_empty):
                columns[f"{name} (2)" if name == USER else name] = column
        names = None
        if not self._item_name.is_empty:
            names = composed(text(most_frequent(item, self._item_name(), len(item_ids))))
        time = self._time.values if has_time else np.arange(length)
        return assemble(
            session, item, time, self._type.values, session_ids, item_ids, columns,
            in_place=True, item_names=names, has_time=has_time, time_zone=time_zone,
        )  # fmt: skip

    def _extra_names(self, columns: list[str]) -> dict[str, str]:
        keys = Counter(map(plain, columns))
        return {
            name: self._spellings.setdefault(plain(name), name) if keys[plain(name)] == 1 else name
            for name in columns
        }

    def _add(self, events: Events, names: dict[str, str]) -> None:
        if not len(events.type):
            return
        self._unknown_names += events.unknown_names
        if len(self._unknown_names) > _MOST_UNKNOWN_NAMES:
            raise WhichEvents(dict(self._unknown_names.most_common(_MOST_UNKNOWN_NAMES)))
        extras = [(self._extras[names[name]], batch) for name, batch in events.extras.items()]
        for column, batch in [
            (self._user, events.user),
            (self._item_name, events.item_name),
            *extras,
        ]:
            if batch is not None:
                column.pad_to(len(self._type))
                column.add(batch)
        self._session.add(events.session)
        self._item.add(events.item)
        self._type.add(events.type)
        if events.time is not None:
            self._time.add(events.time)


def _require_room(n_events: int, latest: Events) -> None:
    texts = [latest.user, latest.item_name, *latest.extras.values()]
    text_bytes = sum(column.nbytes for column in texts if column is not None)
    expected = n_events / latest.done
    require_memory(
        (expected - n_events) * (_EVENT_BYTES + text_bytes / max(1, len(latest.type))),
        f"Reading about {expected:,.0f} events",
        "Keep a range of days or filter the rows, or export fewer columns.",
    )
