"""A leak-free split by time, after OTTO's."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from recsys.core.arrays import Ints, joined_ranges
from recsys.core.errors import RecsysError
from recsys.data.log import NEVER, EventLog
from recsys.data.ties import tie_order
from recsys.data.types import MICROSECONDS, TARGETS
from recsys.scoring.labels import Labels, labels_after
from recsys.scoring.settings import Goal, Holdout

_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class TooFewSessions(RecsysError):
    """A log has nothing to hold out."""


@dataclass(frozen=True, eq=False)
class Split:
    """A recipe learns from `train`, is shown `visible`, and is scored on `labels`."""

    train: EventLog
    visible: EventLog
    labels: Labels
    cutoff: int
    held_out: int  # sessions that could be scored, before any sampling
    unknown_share: float  # of the held-out events: dropped, since training lacks their item
    holdout: Holdout
    date: str | None  # as `split_date_of` gives it


def split_log(log: EventLog, holdout: Holdout = Holdout(), goal: Goal = Goal()) -> Split:
    """Hold out the latest sessions, and cut each at a seeded random event.

    The labels are those that count for the goal, so some sessions may have none.
    """
    key = holdout, goal.count_unknown
    whole = log.memo.get(key, lambda: _split(log, holdout, goal.count_unknown))
    if goal.target == "all" and not goal.unseen_only:
        return whole
    labels = log.memo.get((*key, goal.target, goal.unseen_only), lambda: _counted(whole, goal))
    return replace(whole, labels=labels)


def split_often(log: EventLog, holdout: Holdout, goal: Goal, cuts: int) -> Split:
    """Like `split_log`, with up to `cuts` copies of each session in a row, each cut elsewhere."""
    whole = _split(log, holdout, goal.count_unknown, cuts)
    return replace(whole, labels=_counted(whole, goal))


def cutoff_of(log: EventLog, holdout: Holdout) -> int:
    """The last time that training may see."""
    if not (date := holdout.split_date):
        return cutoff_for(log, holdout.share)
    if not log.has_time:
        raise TooFewSessions("The log has no times, so it cannot be split at a date.")
    start = (date.replace(tzinfo=date.tzinfo or ZoneInfo(log.time_zone)) - _EPOCH) // _TICK
    first, last = log.time_range[0], int(log.time[log.offsets[:-1]].max())
    if not first < start <= last:
        raise TooFewSessions(
            f"The log's sessions start from {_date_of(log, first)} to {_date_of(log, last)}. "
            "Choose a split date between those."
        )
    return start - 1


def cutoff_for(log: EventLog, share: float) -> int:
    """The time after which about `share` of the sessions start."""
    starts = log.time[log.offsets[:-1]]
    cutoff = int(np.quantile(starts, 1 - share, method="lower"))
    earlier = starts[starts < cutoff]
    # Where times are coarse, nothing may start after the quantile itself.
    return int(earlier.max()) if cutoff == starts.max() and len(earlier) else cutoff


def split_date_of(log: EventLog, holdout: Holdout, cutoff: int) -> str | None:
    """The `split_date` that gives this very split, in the log's zone; None without times."""
    if not log.has_time:
        return None
    if holdout.split_date:
        return _date_of(log, cutoff + 1)
    times = (each for each in (log.time, log.returned) if each is not None)
    first = min(int(each.min(where=each > cutoff, initial=NEVER)) for each in times)
    # Any time after the cut-off and up to what happens next will do, so take the roundest.
    rounded = (first - first % unit for unit in (60 * MICROSECONDS, MICROSECONDS, 1))
    return _date_of(log, next(time for time in rounded if time > cutoff))


def short_date(date: str) -> str:
    """Without its offset, and without seconds where they are none.

    >>> short_date("2026-10-20 13:30:00+02:00"), short_date("2026-10-20 13:30:07+02:00")
    ('2026-10-20 13:30', '2026-10-20 13:30:07')
    """
    time = datetime.fromisoformat(date).replace(tzinfo=None)
    return time.isoformat(" ").removesuffix(":00")


def until(log: EventLog, cutoff: int) -> EventLog:
    """Every session, trimmed at the cut-off. Later returns are forgotten."""
    return log.memo.get(("until", cutoff), lambda: log.as_of(cutoff))


def _date_of(log: EventLog, time: int) -> str:
    return (_EPOCH + time * _TICK).astimezone(ZoneInfo(log.time_zone)).isoformat(" ")


def _counted(split: Split, goal: Goal) -> Labels:
    labels = split.labels
    if goal.target != "all":
        labels = labels.only(labels.target == TARGETS.index(goal.target))
    if goal.unseen_only:
        labels = labels.only(~labels.among(split.visible))
    if not len(labels):
        events = "events" if goal.target == "all" else goal.target
        which = " on unseen items" if goal.unseen_only else ""
        raise TooFewSessions(
            f"There is nothing to score on: no {events}{which} are held out. Choose another goal."
        )
    return labels


def _split(log: EventLog, holdout: Holdout, keeps_unknown: bool, cuts: int = 1) -> Split:
    cutoff = cutoff_of(log, holdout)
    train, is_later = until(log, cutoff), log.time[log.offsets[:-1]] > cutoff
    test = replace(log, returned=None).keep_sessions(is_later & (log.lengths >= 2))
    is_known = (train.item_counts[test.item] > 0) | keeps_unknown
    if is_known.any():
        test = test.keep_events(is_known)
        test = test.keep_sessions(test.lengths >= 2)
    if not is_known.any() or not test.n_sessions:
        raise TooFewSessions(
            "There is nothing to score on: none of the latest sessions has two events on items "
            "that earlier sessions hold. Use a longer log."
        )
    random, held_out = np.random.default_rng(holdout.seed), test.n_sessions
    if holdout.most_sessions and held_out > holdout.most_sessions:
        test = test.keep_sessions(random.permutation(held_out) < holdout.most_sessions)
    lengths = random.integers(1, test.lengths)
    if cuts > 1:
        test, lengths = _copies(test, lengths, cuts)
    order = tie_order(test, holdout.seed)
    labels = labels_after(replace(test, item=test.item[order], type=test.type[order]), lengths)
    labels = replace(labels, item_prices=log.item_prices)
    if not len(labels):
        raise TooFewSessions("There is nothing to score on: no click, cart or order is held out.")
    is_visible = np.empty(len(test), bool)  # What is visible stays in row order, for `classic`.
    is_visible[order] = np.arange(len(test)) < np.repeat(test.offsets[:-1] + lengths, test.lengths)
    unknown_share = float(1 - is_known.mean())
    visible, date = test.keep_events(is_visible), split_date_of(log, holdout, cutoff)
    return Split(train, visible, labels, cutoff, held_out, unknown_share, holdout, date)


def _copies(test: EventLog, first: Ints, most: int) -> tuple[EventLog, Ints]:
    """Each session up to `most` times, and cuts that are spread evenly from its `first` one."""
    copies = np.minimum(test.lengths - 1, most)
    session, turn = np.repeat(np.arange(test.n_sessions), copies), joined_ranges(0, copies)
    places = test.lengths[session] - 1
    cuts = (first[session] - 1 + turn * places // copies[session]) % places + 1
    return test.take_sessions(session), cuts
