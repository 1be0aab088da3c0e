"""Hold out each known user's next order."""

import numpy as np

from recsys.core.errors import RecsysError
from recsys.data.log import NEVER, EventLog
from recsys.data.types import bought_type
from recsys.scoring.labels import Labels
from recsys.scoring.split import TooFewSessions, until

NO_USERS = "The log has no users. Choose their column (--column user=NAME)."


def split_users(log: EventLog, cutoff: int) -> tuple[EventLog, Labels]:
    """The log until `cutoff`, and the first order after it of each user whom that log knows."""
    train = until(log, cutoff)
    return train, next_orders(log, train, cutoff)


def next_orders(log: EventLog, train: EventLog, cutoff: int) -> Labels:
    """The first order after `cutoff` of each user whom `train` knows."""
    if log.users is None:
        raise RecsysError(NO_USERS)
    starts = log.time[log.offsets[:-1]]
    is_known = np.isin(log.session_users, train.session_users) & (log.session_users >= 0)
    session, is_later = log.session, is_known & (starts > cutoff)
    is_bought = (log.type == bought_type(train.type_counts)) & is_later[session]
    if log.returned is not None:
        is_bought &= log.returned == NEVER
    orders = np.unique(session[is_bought])
    if not len(orders):
        raise TooFewSessions(
            "There is nothing to score on: no earlier customer orders again in the latest period."
        )
    orders = orders[np.argsort(starts[orders], kind="stable")]
    users, first = np.unique(log.session_users[orders], return_index=True)
    events = np.flatnonzero(is_bought & np.isin(session, orders[first]))
    query = np.searchsorted(users, log.session_users[session[events]])
    ids = log.users.ids.take(users), log.item_ids
    return Labels.distinct(*ids, query, np.zeros_like(query), log.item[events])
