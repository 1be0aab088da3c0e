"""Propose a column for each role, from the columns' names and their first values."""

import re
from collections.abc import Callable, Mapping

import pyarrow as pa

from recsys.data.cells import matches
from recsys.data.log import SENT_BACK_AT
from recsys.ingest.aliases import HINTED, USUAL, is_id_name, name_key, role_fit, time_fit, words
from recsys.ingest.planning.samples import Sample

_NO_EVENT = (
    r"birth|\bdob\b|sign ?up|regist|joined|since|release|launch|expir|\bfirst\b|생년|가입|등록"
)
_AFTERMATH = (
    r"ship|deliver|fulfil|dispatch|cancel|refund|return|updat|modif|complet|closed|export|\betl\b|"
    r"load|upload|process|receiv|\bsent\b|previous|\blast\b|\bdue\b|발송|배송|취소|환불|확정|수정"
)
_EVENT = r"event|order|purchase|invoice|transaction|creat|paid|payment|sale|visit|주문|결제|구매"
_NAME = ("name", "item", "product", "designation")
_OUTCOME = r"purchas|bought|\bbuy|\border(ed)?\b|cart|convert|conversion|구매|주문"


class Proposal:
    """`roles` holds the chosen columns and the proposed ones.

    Where the file leaves a role in real doubt, `doubts` holds the columns that could play it.
    """

    def __init__(self, cells: pa.RecordBatch, chosen: Mapping[str, str | None]) -> None:
        self.columns = {name: Sample(name, cells[name]) for name in cells.column_names}
        self.roles: dict[str, str | None] = dict(chosen)
        self.doubts: dict[str, list[str]] = {}
        self._chosen = set(chosen)
        self._fill("order", self._order)
        self._fill("session", lambda: self._fullest("session"))
        self._fill("user", lambda: self._fullest("user"))
        self._fill("item_name", lambda: self._first("item_name"))
        self._fill("item", self._item)
        self._fill("status", lambda: next(iter(self.statuses), None))
        self._fill("offset", lambda: self._first("offset"))
        self._time()
        self._fill("type", self._type)
        self._fill("quantity", lambda: self._first("quantity"))
        self._fill("sequence", self._sequence)
        self._item_by_name()
        self._fill("item_name", self._plain_name)
        self._fill("session", self._order_as_session)
        self._ids_by_lifetime()
        self._doubt_counted_visits()
        self._fill("price", lambda: self._first("price"))

    def __getitem__(self, role: str) -> Sample | None:
        return self.columns[name] if (name := self.roles.get(role)) else None

    @property
    def unused(self) -> list[Sample]:
        taken = {*self.roles.values(), SENT_BACK_AT}
        return [each for each in self.columns.values() if each.name not in taken]

    @property
    def notes(self) -> list[str]:
        """Why a column that is named like a time is not the time."""
        named = [] if self["time"] or "time" in self._chosen else self._named("time")
        return [
            f"The column {each.name} does not hold dates: its first value is '{each.values[0]}'."
            for each in named
            if len(each.values) and not each.is_time
        ]

    def _fill(self, role: str, find: Callable[[], Sample | None]) -> None:
        if role not in self._chosen and not self.roles.get(role):
            self.roles[role] = found.name if (found := find()) else None

    def _named(self, role: str) -> list[Sample]:
        """The unused columns whose names fit, the likeliest first."""
        named = (each for each in self.unused if role_fit(each.name, role))
        return sorted(named, key=lambda each: -role_fit(each.name, role))

    def _first(self, role: str) -> Sample | None:
        return next(iter(self._named(role)), None)

    def _fullest(self, role: str) -> Sample | None:
        """The likeliest name, unless another column names somebody in clearly more rows."""
        named = [each for each in self._named(role) if each.has_id.any() or not len(each.values)]
        most = max((each.has_id.sum() for each in named), default=0)
        return next((each for each in named if each.has_id.sum() >= 0.9 * most), None)

    def _order(self) -> Sample | None:
        is_shopify = any(name_key(name).startswith("lineitem") for name in self.columns)
        named = [each for each in self.unused if name_key(each.name) == "name"]
        if is_shopify and named:
            return named[0]
        session = self["session"]  # The order number may be the session too.
        return self._first("order") or (
            session if session and role_fit(session.name, "order") else None
        )

    def _item(self) -> Sample | None:
        """Products recur, which tells their ids from the keys and numbers of lines."""
        named = self._named("item")
        most = max((len(each.values) for each in named), default=0)
        filled = [each for each in named if 2 * len(each.values) >= most]
        if not filled:
            return None
        others = [each for each in filled[1:] if each.repeats and not each.is_counter]
        return (
            others[0] if others and (filled[0].is_counter or not filled[0].repeats) else filled[0]
        )

    def _item_by_name(self) -> None:
        """Names serve as ids where there are none, or the ids are mostly blank or number lines."""
        item, name = self["item"], self["item_name"] or self._plain_name()
        if "item" in self._chosen or not name:
            return
        is_blank = item and not self["type"] and 2 * len(item.values) < len(name.values)
        is_line_key = item and item.is_counter and name.repeats and not name.decides(item)
        if not item or is_blank or (is_line_key and self["order"]):
            self.roles |= {"item": name.name, "item_name": None}

    def _plain_name(self) -> Sample | None:
        """A column that is just called `name` or `item` names the items if each keeps to one."""
        item = self["item"]
        named = (each for each in self.unused if words(each.name.rpartition(".")[2]) in _NAME)
        return next((each for each in named if item and item.decides(each)), None)

    @property
    def statuses(self) -> list[Sample]:
        """The unused columns that tell how an order went."""
        named = [c for c in self._named("status") if role_fit(c.name, "status") >= USUAL]
        others = (c for c in self.unused if c not in named and not role_fit(c.name, "type"))
        return named + [each for each in others if each.holds_order_states]

    def _type(self) -> Sample | None:
        """A column of known event names, else one that is named so, else a purchase flag."""

        def is_known(each: Sample) -> bool:
            least = 0 if role_fit(each.name, "type") else 0.5
            is_telling = role_fit(each.name, "type") or each.meanings.keys() - {"click", "ignored"}
            return bool(is_telling) and sum(each.meanings.values()) > least

        known = sorted(filter(is_known, self.unused), key=_type_rank, reverse=True)
        flags = (c for c in self.unused if re.search(_OUTCOME, words(c.name)) and c.is_flag)
        return (
            next(iter(known), None)
            or self._first("type")
            or (None if self["order"] else next(flags, None))
        )

    def _sequence(self) -> Sample | None:
        return next((c for c in self._named("sequence") if c.mostly(r"^\d+$")), None)

    def _time(self) -> None:
        """The time, and the date where that stands in a column of its own."""
        if "time" not in self._chosen:
            usual = [each for each in self._named("time") if role_fit(each.name, "time") >= USUAL]
            if usual and len(usual[0].values) and (usual[0].has_clock or not usual[0].is_time):
                self.roles["time"] = usual[0].name  # If it is unreadable, the user is told.
            else:
                self._fill("time", lambda: self._dating() or next(iter(usual), None))
                self._fill("time", lambda: self._first("date") or self._counting_days())
                self._add_clock()
        if (time := self["time"]) and not time.is_time:
            self._fill("date", lambda: self._first("date") or self._dating())

    def _add_clock(self) -> None:
        day = self["time"]
        if day and not day.has_clock and "date" not in self._chosen:
            clocks = sorted((c for c in self.unused if c.is_clock), key=_time_rank, reverse=True)
            if clocks and not re.search(f"{_AFTERMATH}|duration|spent", words(clocks[0].name)):
                self.roles |= {"time": clocks[0].name, "date": day.name}

    def _counting_days(self) -> Sample | None:
        """A column that is named like a time, and holds what a spreadsheet makes of one."""
        named = sorted(self._named("time"), key=_time_rank, reverse=True)
        return next((each for each in named if each.may_count_days), None)

    def _dating(self) -> Sample | None:
        """The unused column whose values are most likely the events' times."""
        found = [
            each
            for each in self.unused
            if not re.search(_NO_EVENT, words(each.name))
            and not (is_id_name(each.name) or role_fit(each.name, "item"))
            and each.is_time
        ]
        most = max((len(each.values) for each in found), default=0)
        found = [each for each in found if 2 * len(each.values) >= most]
        ranks = {each: (*_time_rank(each), each.has_clock) for each in found}
        best = [each for each in found if ranks[each] == max(ranks.values())]
        if len(best) > 1 and not time_fit(best[0].name):
            self.doubts["time"] = [each.name for each in best]
            return None
        return max(best, key=lambda each: role_fit(each.name, "time"), default=None)

    def _order_as_session(self) -> Sample | None:
        """Orders are the sessions, unless the log also holds rows that belong to none."""
        order, user = self["order"], self["user"]
        if not order or not len(order.cells):
            return order
        if user and self["type"]:
            return order if order.has_id.mean() > 0.95 else None
        if user:
            return None if (user.has_id & ~order.has_id).mean() > 0.05 else order
        return order if order.has_id[0] else None

    def _doubt_counted_visits(self) -> None:
        """A visit's number among its visitor's is mostly 1, and means nothing without them."""
        session = self["session"]
        if not session or self["user"] or self._chosen & {"user", "scope"}:
            return
        is_number = re.search(r"(num|number|no)$", words(session.name)) and session.n_distinct > 1
        if is_number and len(ids := session.values) > 100 and matches(ids, "^1$").mean() > 0.2:
            self.doubts["user"] = [each.name for each in self.unused if each.repeats]

    def _ids_by_lifetime(self) -> None:
        """Where two columns of ids are all there is, the visit's are those that soon pass."""
        time, item = self["time"], self["item"]
        if self["session"] or self["user"] or not time or self._chosen & {"session", "user"}:
            return
        ratings = [each for each in list(self.columns.values())[2:] if each.is_rating]
        has_ratings = any(each.n_distinct > 1 for each in ratings)
        ids = [each for each in self.unused if each not in ratings and not each.text.null_count]
        ids += [item] if item else []
        for visit, other in (ids, ids[::-1]) if len(ids) == 2 else ():
            if visit is not item and 10 * visit.lifetime(time.times) < other.lifetime(time.times):
                self.roles |= {"user" if has_ratings else "session": visit.name, "item": other.name}


def is_aftermath(name: str) -> bool:
    """Whether a column dates something other than its row's event, such as the delivery."""
    return bool(re.search(_AFTERMATH, words(name)))


def _type_rank(column: Sample) -> tuple[bool, float]:
    """A column that says the same of every row tells nothing, whatever its name."""
    return len(column.meanings) > 1, role_fit(column.name, "type")


def _time_rank(column: Sample) -> tuple[bool, bool, bool]:
    best_fit = time_fit(column.name)
    is_about_event = best_fit >= USUAL or bool(re.search(_EVENT, words(column.name)))
    return not is_aftermath(column.name), best_fit >= HINTED, is_about_event
