"""The hold-out that a goal asks for: of sessions, or of users' next orders."""

from dataclasses import replace

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.data.ids import codes_in
from recsys.data.log import NEVER, EventLog
from recsys.data.types import bought_type
from recsys.ingest.read import LogLike, as_log
from recsys.scoring.labels import pair_keys
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split, TooFewSessions, cutoff_of, split_date_of, split_log
from recsys.scoring.users import NO_USERS, split_users


def hold_out(log: LogLike, holdout: Holdout = Holdout(), goal: Goal = Goal()) -> Split:
    """Split a log by time, as `evaluate` does, into `train`, `visible` and `labels`.

    For users, `visible` holds each user's events in `train` as one session, under the user's id.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        holdout: Which sessions are held out.
        goal: Who the lists are for, and which labels count.
    """
    log, holdout, goal = as_log(log), Holdout.model_validate(holdout), Goal.model_validate(goal)
    if goal.lists_for == "sessions":
        return split_log(log, holdout, goal)
    key = "users", holdout, goal.unseen_only, goal.count_unknown
    return log.memo.get(key, lambda: _of_users(log, holdout, goal))


def bought_before(split: Split, query: Ints, item: Ints) -> Flags:
    """Whether each query's user bought the item in training, and kept it."""
    train, users = split.train, split.visible.session_users
    own = train.keep_sessions(np.isin(train.session_users, users[users >= 0]))
    is_bought = own.type == bought_type(train.type_counts)
    if own.returned is not None:
        is_bought &= own.returned == NEVER
    bought = pair_keys(own.session_users[own.session], own.item)[is_bought]
    return np.isin(pair_keys(users[query], item), bought)


def seen_before(split: Split, goal: Goal, query: Ints, item: Ints) -> Flags:
    """Whether `unseen_only` would leave each item out of its query's list."""
    if goal.lists_for == "users":
        return bought_before(split, query, item)
    return np.isin(pair_keys(query, item), pair_keys(split.visible.session, split.visible.item))


def _of_users(log: EventLog, holdout: Holdout, goal: Goal) -> Split:
    if log.users is None:
        raise TooFewSessions(NO_USERS)
    cutoff = cutoff_of(log, holdout)
    train, labels = split_users(log, cutoff)
    is_known = (train.item_counts[labels.item] > 0) | goal.count_unknown
    labels, held_out = labels.only(is_known), len(labels.query_ids)
    if holdout.most_sessions and held_out > holdout.most_sessions:
        drawn = np.random.default_rng(holdout.seed).permutation(held_out)
        labels = labels.of_queries(drawn < holdout.most_sessions)
    labels = replace(labels, item_prices=log.item_prices)

    own = train.keep_sessions(
        np.isin(train.session_users, codes_in(log.users.ids, labels.query_ids))
    )
    user = own.session_users[own.session]
    histories = replace(own, user=user).regrouped(user, log.users.ids)
    unknown_share, date = float(1 - is_known.mean()), split_date_of(log, holdout, cutoff)
    split = Split(train, histories, labels, cutoff, held_out, unknown_share, holdout, date)
    if goal.unseen_only:
        split = replace(split, labels=labels.only(~bought_before(split, labels.query, labels.item)))
    if not len(split.labels):
        raise TooFewSessions(
            "There is nothing to score on: no item of a next order counts for this goal."
        )
    return split
