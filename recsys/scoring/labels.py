"""What sessions went on to do."""

from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.data.log import EventLog
from recsys.data.types import CART, CLICK, ORDER


@dataclass(frozen=True)
class Labels:
    """One entry for each distinct item that a session's list for a target should hold."""

    session: Ints
    target: Ints
    item: Ints

    def __len__(self) -> int:
        return len(self.item)

    @classmethod
    def distinct(cls, session: Ints, target: Ints, item: Ints) -> Labels:
        keys = np.unique((session.astype(np.int64) << 2 | target) << 31 | item)
        return cls(keys >> 33, keys >> 31 & 3, keys & (1 << 31) - 1)

    def among(self, log: EventLog) -> Flags:
        """Whether each label's item is in its session of `log`."""
        sessions = np.repeat(np.arange(log.n_sessions), log.lengths)
        return np.isin(self.session << 31 | self.item, sessions << 31 | log.item)


def labels_after(log: EventLog, visible: Ints) -> Labels:
    """The next click, and all carts and orders, after each session's `visible` first events."""
    session = np.repeat(np.arange(log.n_sessions), log.lengths)
    is_hidden = np.arange(len(log)) >= (log.offsets[:-1] + visible)[session]
    clicks = np.flatnonzero(is_hidden & (log.type == CLICK))
    next_clicks = clicks[np.diff(session[clicks], prepend=-1) > 0]
    purchases = np.flatnonzero(is_hidden & np.isin(log.type, (CART, ORDER)))
    events = np.concatenate([next_clicks, purchases])
    return Labels.distinct(session[events], log.type[events], log.item[events])
