"""How an export writes things down, as its first rows show."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.cells import missing
from recsys.ingest.aliases import name_key, words
from recsys.ingest.planning.meanings import KNOWN_EVENTS, OTTO_CODES, event_key, is_void_flag_name
from recsys.ingest.planning.placeholders import is_zero_nobody
from recsys.ingest.planning.proposal import Proposal
from recsys.ingest.planning.samples import Sample
from recsys.ingest.settings import Meaning, Reading
from recsys.ingest.times import DAY, UNREADABLE

_OTTO_LAYOUT = {"session": "session", "item": "aid", "type": "type"}
_GA4_BATCH = ("batchpageid", "batchorderingid")  # `batch_event_index` counts within these.


@dataclass(frozen=True)
class Conventions:
    meanings: Mapping[str, Meaning]  # By `event_key`.
    placeholders: Mapping[str, list[str]]  # Per role, ids of nobody.
    has_sessions_per_user: bool
    page_events: frozenset[str]  # Names of clicks that need not be on an item.
    states: tuple[str, ...]  # Columns that tell how an order went,
    void_flags: tuple[str, ...]  # and those that are set where it was called off.
    sequence: tuple[str, ...]  # Columns that order simultaneous events, the coarsest first.
    item_of_name: Mapping[str, str]  # For lines that lack an id.


def conventions_of(found: Proposal, reading: Reading) -> Conventions:
    meanings = meanings_of(found.roles, reading)
    placeholders = {}
    for role in ("user", "order", "session"):
        if column := found[role]:
            # One visit may be far longer than the others, which says less than for a user.
            outlier = 20 if column is found["session"] else 3
            placeholders[role] = ["0"] if is_zero_nobody(column.values, outlier) else []
    session, user = found["session"], found["user"]
    is_per_user: bool | None = False
    if session and user and (is_per_user := reading.sessions_per_user) is None:
        is_per_user = session is not found["order"] and _counts_within_user(
            session, user, found["time"]
        )
    if session and user and session is not found["order"] and not found["scope"]:
        placeholders["session"] += [] if is_per_user else _shared_by_strangers(session, user)
    statuses = [] if reading.columns.status == "" else [found["status"], *found.statuses]
    flags = [] if reading.columns.status == "" else [each.name for each in found.unused]
    return Conventions(
        meanings,
        placeholders,
        bool(is_per_user),
        _page_events(found, meanings),
        tuple(each.name for each in statuses if each),
        tuple(filter(is_void_flag_name, flags)),
        _sequence(found),
        _item_of_name(found),
    )


def meanings_of(roles: Mapping[str, str | None], reading: Reading) -> dict[str, Meaning]:
    """The meaning of each `event_key`. The user's own come before the known ones."""
    return known_events(roles) | {event_key(name): meaning for name, meaning in reading.events}


def known_events(roles: Mapping[str, str | None]) -> dict[str, Meaning]:
    """Other shops number their events in other ways, so only OTTO's layout has OTTO's codes."""
    is_otto = all(name_key(roles.get(role) or "") == name for role, name in _OTTO_LAYOUT.items())
    return {**KNOWN_EVENTS, **(OTTO_CODES if is_otto else {})}


def _counts_within_user(session: Sample, user: Sample, time: Sample | None) -> bool:
    """Whether a session's id is the second at which it began, or its number among its user's."""
    if words(session.name).replace(" ", "").endswith("gasessionid"):
        return True
    rows = pa.table({"session": session.text, "user": user.text}).drop_null()
    if not len(rows) or not session.mostly(r"^\d{1,10}$"):
        return False
    if time and session.mostly(r"^\d{10}$"):
        is_timed = (session.times != UNREADABLE) & (time.times != UNREADABLE)
        return bool(is_timed.any() and np.median(abs(time.times - session.times)[is_timed]) < DAY)
    starters = rows.filter(pc.field("session") == "1")["user"].unique()
    return len(starters) > max(1, 0.5 * len(rows["user"].unique()))


def _shared_by_strangers(session: Sample, user: Sample) -> list[str]:
    """Where a session has one user as a rule, an id that many share is a default value."""
    partners = session.partners(user)
    is_zero = np.asarray(pc.equal(partners["value"], "0"), bool)
    counts = np.asarray(partners["count"])
    is_shared = counts >= np.where(is_zero, 2, 3)
    is_rule = (counts == 1).sum() >= max(1, 0.8 * (len(counts) - 1))
    return list(partners["value"].filter(is_shared).to_pylist()) if is_rule else []


def _page_events(found: Proposal, meanings: Mapping[str, Meaning]) -> frozenset[str]:
    """A whole site's log has kinds of event that are never about an item."""
    kind, item = found["type"], found["item"]
    if not kind or not item or not len(item.values):
        return frozenset()
    on_items = set(kind.text.filter(~missing(item.text)).unique().to_pylist())
    others = {event_key(name) for name in kind.values.unique().to_pylist() if name not in on_items}
    is_site_wide = any(meanings.get(name) not in ("like", "cart", "order") for name in others)
    return frozenset({"pageview", "click"} if is_site_wide else ())


def _sequence(found: Proposal) -> tuple[str, ...]:
    if not (last := found["sequence"]):
        return ()
    by_name = {name_key(name): name for name in found.columns}
    return *(by_name[name] for name in _GA4_BATCH if name in by_name), last.name


def _item_of_name(found: Proposal) -> dict[str, str]:
    item, name = found["item"], found["item_name"]
    if not item or not name or found["session"] is not found["order"]:
        return {}
    pairs = pa.table({"name": name.text, "item": item.text}).drop_null()
    return dict(zip(pairs["name"].to_pylist(), pairs["item"].to_pylist(), strict=True))
