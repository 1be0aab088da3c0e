"""Session-kNN against its definition, written out with dictionaries."""

from collections import Counter
from math import exp, log

import numpy as np
import pytest
from hypothesis import given, settings

from recsys.core.progress import silent
from recsys.data.stats import events_of
from recsys.sources.base import Queries
from recsys.sources.session_knn import SessionKnn
from tests.logs import log_of, random_rows, sessions_of


def steps(events):
    """Each event's item and step. Events that share a time share a step."""
    times = sorted({time for _, time, _ in events})
    return [(item, times.index(time)) for item, time, _ in events]


def shares(sessions, query, source):
    last, newest = steps(query)[-1][1], max(events[-1][1] for events in sessions)
    own = dict(steps(query))
    holders = Counter(item for events in sessions for item in {item for item, _, _ in events})
    votes = Counter()
    for events in sessions:
        places = dict(steps(events))
        if not (shared := sorted(own.keys() & places, key=own.get)):
            continue
        likeness = sum(
            exp(-source.history_decay * (last - own[item]))
            * log(1 + (len(sessions) + 1) / (1 + holders[item]))
            for item in shared
        )
        likeness *= 0.5 ** ((newest - events[-1][1]) / source.half_life) / len(events) ** 0.5
        for item, step in steps(events):
            votes[str(item)] += likeness * exp(
                -source.distance_decay * abs(step - places[shared[-1]])
            )
    return {item: vote / votes.total() for item, vote in votes.items()}


@settings(max_examples=40)
@given(random_rows)
def test_each_items_share_of_the_votes_is_as_defined(rows):
    # Within a session, no two times are equal, so that its latest shared item is plain.
    rows = [(s, item, time + at / 1000, kind) for at, (s, item, time, kind) in enumerate(rows)]
    train, sessions = log_of(rows), list(sessions_of(rows).values())
    source = SessionKnn(kind="session-knn", half_life=20)
    queries = Queries(events_of(train), np.full(train.n_sessions, -1), None)
    matrix = source.candidates(source.learn(train, silent), queries)
    for at, query in enumerate(sessions):
        items, weights = matrix.row(at)
        found = dict(zip(train.item_ids.take(items).to_pylist(), weights.tolist(), strict=True))
        assert found == pytest.approx(shares(sessions, query, source), rel=1e-4)


def test_only_the_nearest_sessions_vote():
    train = log_of([(0, "a", 0, 0), (0, "b", 1, 0), *((1, item, 1, 0) for item in "acde")])
    source = SessionKnn(kind="session-knn", nearest=1)
    queries = Queries(events_of(train.keep_first(np.array([1, 0]))), np.array([-1]), None)
    assert source.candidates(source.learn(train, silent), queries).neighbour.tolist() == [0, 1]
