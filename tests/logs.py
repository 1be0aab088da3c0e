"""Small logs for tests, as plain rows of (session, item, second, type code)."""

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import strategies as st

from recsys.data.assemble import assemble
from recsys.data.ids import united
from recsys.data.types import EVENT_TYPES, TARGETS

random_rows = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 8), st.integers(0, 30), st.integers(0, 3)),
    min_size=1,
    max_size=70,
)

# They lack item 29 and user 39, and have a column of the same name.
PRODUCTS = pd.DataFrame(
    [(at, f"Thing {at}", f"b{at % 4}", "new") for at in range(29)],
    columns=["item", "name", "brand", "group"],
)
USERS = pd.DataFrame(
    [(f"u{at}", str(20 + at % 7), "old") for at in range(39)], columns=["user", "age", "group"]
)


def shop_frame(seed=0):
    """Synthetic events in no order. Some sessions are guests', and in others a user signs in."""
    random = np.random.default_rng(seed)
    session = random.integers(200, size=1500)
    user = pd.Series(random.integers(40, size=200)[session]).map("u{}".format)
    return pd.DataFrame(
        {
            "session": session,
            "item": random.integers(30, size=1500),
            "time": pd.to_datetime(1.7e9 + random.permutation(1500) * 60, unit="s", utc=True),
            "type": random.choice(EVENT_TYPES, 1500),
            "user": user.where((session % 5 > 0) & (random.random(1500) < 0.8)),
        }
    )


def log_of(rows, **fields):
    session, item, second, kind = zip(*rows, strict=True)
    session_ids, [sessions] = united([pa.array(list(map(str, session)))])
    item_ids, [items] = united([pa.array(list(map(str, item)))])
    time = np.round(np.array(second) * 1e6).astype(np.int64)
    return assemble(sessions, items, time, np.array(kind), session_ids, item_ids, **fields)


def rows_of(log):
    sessions = np.repeat(log.session_ids.to_pylist(), log.lengths).tolist()
    items = log.item_ids.take(log.item).to_pylist()
    return list(zip(sessions, items, (log.time / 1e6).tolist(), log.type.tolist(), strict=True))


def sessions_of(rows):
    """Each session's (item, second, type), in the order that the methods define."""
    sessions = {}
    for session, *event in sorted(rows, key=lambda row: (row[0], row[2])):
        sessions.setdefault(session, []).append(tuple(event))
    return sessions


def frame_of(log):
    frame = pd.DataFrame(rows_of(log), columns=["session", "aid", "ts", "type"])
    return frame.assign(ts=log.time // 1000, type=np.array(EVENT_TYPES)[log.type])


def lists_of(lists, target=0):
    return lists.to_dict(TARGETS[target])


def news(n_sessions, seed=0):
    """A synthetic log of ten days in which an item goes stale within hours."""
    random = np.random.default_rng(seed)
    published, rows = np.sort(random.uniform(-12, 240, 1000)), []
    quality, topic = random.lognormal(0, 1, 1000), random.integers(8, size=1000)
    for session, hour in enumerate(np.sort(random.uniform(0, 240, n_sessions))):
        out = np.flatnonzero(published < hour)
        appeal = (
            np.log(quality[out]) - (hour - published[out]) / 6 + 2 * (topic[out] == session % 8)
        )
        read = np.argsort(-(appeal + random.gumbel(size=len(out))))[: 1 + random.geometric(0.5)]
        rows += [(session, item, round(hour * 3600) + 60 * at, 0) for at, item in enumerate(read)]
    return log_of(rows)


def awkward_shop(size=1500):
    """A synthetic log with users, whose ids hold slashes, spaces, quotes and Korean."""
    random = np.random.default_rng(0)
    session = np.sort(random.integers(size // 6, size=size))
    item = session % 5 * 8 + random.integers(14, size=size)
    shapes = ["00{}", "텐트 {}", "a/b {}", 'say "{}", %41?#', "<b>{}"]
    return pd.DataFrame(
        {
            "session_id": [f"방문 {each:03}" for each in session],
            "user_id": [f"고객/{each % 40}" for each in session],
            "item_id": [shapes[each % 5].format(each) for each in item],
            "item_name": [f"{['Tent', 'Stove', 'Lamp'][each % 3]} {each}" for each in item],
            "timestamp": 1_700_000_000 + 20_000 * session + 30 * np.arange(size),
            "event": random.choice(["view", "cart", "purchase"], size),
        }
    )
