from dataclasses import replace

import numpy as np
import pytest

from recsys.data.synthetic import demo_shop
from recsys.scoring.holdout import hold_out
from recsys.scoring.labels import labels_after
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import TooFewSessions, short_date, split_log
from tests.logs import log_of, rows_of, sessions_of


def test_the_split_follows_the_protocol():
    log = demo_shop(400)
    split = split_log(log)
    whole, cutoff = sessions_of(rows_of(log)), split.cutoff / 1e6
    assert rows_of(split.train) == [row for row in rows_of(log) if row[2] <= cutoff]

    known = {row[1] for row in rows_of(split.train)}
    later = {s: events for s, events in whole.items() if events[0][1] > cutoff and events[1:]}
    kept = {s: [event for event in events if event[0] in known] for s, events in later.items()}
    dropped = 1 - sum(map(len, kept.values())) / sum(map(len, later.values()))
    assert 0 < split.unknown_share == pytest.approx(dropped)

    expected, visible = set(), sessions_of(rows_of(split.visible))
    assert set(visible) == {session for session, events in kept.items() if events[1:]}
    for session, shown in visible.items():
        hidden = kept[session][len(shown) :]
        assert hidden
        assert shown == kept[session][: len(shown)]
        expected |= {(session, kind, item) for item, _, kind in hidden if kind in (1, 2)}
        expected |= set([(session, 0, item) for item, _, kind in hidden if kind == 0][:1])
    sessions = split.visible.session_ids.take(split.labels.query).to_pylist()
    items = log.item_ids.take(split.labels.item).to_pylist()
    assert set(zip(sessions, split.labels.target.tolist(), items, strict=True)) == expected


def test_item_zero_is_a_label_and_a_like_is_not():
    labels = labels_after(log_of([(0, 5, 0, 0), (0, 7, 1, 3), (0, 0, 2, 0)]), np.array([1]))
    assert (labels.target.tolist(), labels.item.tolist()) == ([0], [0])


def test_the_seed_moves_the_cuts_and_the_sample_is_counted():
    log = demo_shop(1000)
    first, second = (split_log(log, Holdout(seed=seed)) for seed in (0, 1))
    assert not np.array_equal(first.visible.lengths, second.visible.lengths)
    sample = split_log(log, Holdout(most_sessions=20))
    assert (sample.visible.n_sessions, sample.held_out) == (20, first.visible.n_sessions)


def test_two_coarse_days_still_split():
    log = log_of([(s, item, 86400 * (s > 3), 0) for s in range(10) for item in (1, 2)])
    assert split_log(log).visible.n_sessions == 6


def test_a_log_with_nothing_to_hold_out_says_so():
    with pytest.raises(TooFewSessions, match="nothing to score on"):
        split_log(log_of([(0, 1, 0, 0), (0, 2, 1, 0)]))


@pytest.mark.parametrize("lists_for", ["sessions", "users"])
@pytest.mark.parametrize("tick", [86_400_000_000, 60_000_000, 1_000_000, None])
def test_the_printed_date_gives_the_same_split(tick, lists_for):
    log, goal = demo_shop(400), Goal(lists_for=lists_for)
    # Without a tick, the whole log passes within a second.
    time = log.time // tick * tick if tick else log.time // 10**7
    log = replace(log, time=time, time_zone="Asia/Seoul")
    split = hold_out(log, goal=goal)
    for date in (split.date, short_date(split.date)):
        again = hold_out(log, Holdout(split_date=date), goal)
        assert again.train.to_frame().equals(split.train.to_frame())
        assert (again.labels.fingerprint, again.date) == (split.labels.fingerprint, split.date)
