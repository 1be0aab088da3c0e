"""A seeded synthetic shop to look at."""

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints, offsets_of
from recsys.data.catalogue import Catalogue
from recsys.data.ids import in_id_order
from recsys.data.log import USER, EventLog
from recsys.data.synthetic_catalogue import KITS, LINES, REGIONS
from recsys.data.types import CART, CLICK, LIKE, MICROSECONDS, ORDER

_DAY = 86_400
_DAYS = 28
_START = 1_790_553_600  # A Monday, at midnight in UTC.
_KIT_SIZE = 8
_ITEM_COLUMNS = ("category1_name", "category2_name", "price")
_USER_COLUMNS = ("age", "gender", "country", "region", "platform")
_VISITS_BY_HOUR = np.array(
    [3, 2, 1, 1, 1, 1, 2, 4, 5, 6, 6, 7, 9, 8, 6, 6, 6, 7, 9, 11, 13, 13, 10, 6]
)


def demo_shop(n_sessions: int = 20_000, seed: int = 0) -> EventLog:
    """A synthetic shop with about eight events a session.

    Shoppers compare the lines of one product, move on to products that go with it, and at times
    return much later for something else. Whether they buy depends on age × kit, gender × line
    and platform × price, which a linear model cannot see.

    Args:
        n_sessions: How many sessions it has. They come from a fifth as many users.
        seed: The same seed gives the same shop.
    """
    random = np.random.default_rng(seed)
    products, users = _products(random), _users(random, max(1, n_sessions // 5))
    shopper = random.integers(len(users["age"]), size=n_sessions)
    session, item, seconds = _browse(random, users["age"][shopper])

    user = shopper[session]
    appeal = (
        1.6 * np.tanh((users["age"][user] - 38) / 8) * products["age_lean"][item]
        + 0.8 * users["gender_lean"][user] * np.where(item % 2, 1, -1)
        + 0.7 * np.where(users["platform"][user] == "Web", 1, -1) * products["dearness"][item]
    )
    draws = random.random((3, len(item)))
    carted = draws[0] < 0.6 / (1 + np.exp(1.6 - appeal))
    ordered = carted & (draws[1] < 0.9 / (1 + np.exp(-appeal)))
    happened = np.column_stack([np.ones(len(item), bool), draws[2] < 0.05, carted, ordered])
    view, stage = np.nonzero(happened)

    _, codes = in_id_order(user_ids := _text(users[USER]))
    traits = {name: _text(users[name]) for name in _USER_COLUMNS}
    return EventLog(
        offsets=offsets_of(np.bincount(session[view])),
        item=item[view].astype(np.int32),
        time=(_START + seconds[view] + 4 * stage) * MICROSECONDS,
        type=np.array([CLICK, LIKE, CART, ORDER], np.int8)[stage],
        session_ids=_text(1 + np.arange(n_sessions)),
        item_ids=_text(1001 + np.arange(len(products["name"]))),
        item_names=_text(products["name"]),
        item_columns={name: _text(products[name]) for name in _ITEM_COLUMNS},
        item_prices=products["price"],
        user=codes[user[view]],
        users=Catalogue(user_ids, None, traits).take(np.argsort(codes)),
    )


def _text(values: Array) -> pa.Array:
    return pa.array(values).cast(pa.string())


def _products(random: np.random.Generator) -> dict[str, Array]:
    """One row per item. An item's code is (kit × kit size + product) × lines + line."""
    rows = [
        (f"{line} {product}", kit.department, kit.name, price * markup, kit.age_lean)
        for kit in KITS
        for product, price in kit.prices.items()
        for line, markup in LINES.items()
    ]
    names = ("name", "category1_name", "category2_name", "price", "age_lean")
    products = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    price = np.ceil(products["price"] * random.uniform(0.9, 1.1, len(rows)))
    return products | {"price": price - 0.5, "dearness": np.tanh(np.log(price / 35))}


def _users(random: np.random.Generator, count: int) -> dict[str, Array]:
    gender = random.choice(3, count, p=[0.5, 0.44, 0.06])
    region = random.integers(len(REGIONS), size=count)
    return {
        USER: np.char.add("u", (1 + np.arange(count)).astype(str)),
        "age": np.clip(14 + random.gamma(4, 6, count), 15, 80).astype(int),
        "gender": np.array(["F", "M", "un_gender"])[gender],
        "gender_lean": np.array([1, -1, 0])[gender],
        "region": np.array(list(REGIONS))[region],
        "country": np.array(list(REGIONS.values()))[region],
        "platform": random.choice(["iOS", "Android", "Web"], count, p=[0.3, 0.3, 0.4]),
    }


def _browse(random: np.random.Generator, age: Array) -> tuple[Ints, Ints, Ints]:
    """The session, item and second of each product view, in order."""
    count, n_kits, n_lines = len(age), len(KITS), len(LINES)
    kit_shares = 1 / np.sqrt(1 + np.arange(n_kits))
    lengths = np.minimum(1 + random.lognormal(1.25, 0.8, count).astype(int), 60)
    hour = random.choice(24, count, p=_VISITS_BY_HOUR / _VISITS_BY_HOUR.sum())
    day = np.sort(random.integers(_DAYS, size=count))
    second = day * _DAY + hour * 3600 + random.integers(3600, size=count)
    kit, product, line = np.zeros((3, count), np.int64)
    starts = offsets_of(lengths)
    item, seconds = np.empty((2, starts[-1]), np.int64)
    for step in range(lengths.max()):
        on = np.flatnonzero(lengths > step)
        move = random.random(len(on))
        leaves = (move < 0.14) | (step == 0)
        compares = move > 0.62
        # Those who leave a kit mostly do so after a long pause, so a short window keeps kits apart.
        pause = random.lognormal(np.where(leaves, 8.2, 3.8), np.where(leaves, 1.5, 0.9))
        second[on] += (15 + np.minimum(pause, 1.5 * _DAY)).astype(int) * (step > 0)
        new_kit = random.choice(n_kits, len(on), p=kit_shares / kit_shares.sum())
        kit[on] = np.where(leaves, new_kit, kit[on])
        stride = random.geometric(0.5, len(on)) * random.choice([1, -1], len(on), p=[0.75, 0.25])
        moved = product[on] + stride * ~compares
        product[on] = np.where(leaves, random.geometric(0.35, len(on)) - 1, moved) % _KIT_SIZE
        new_line = (random.geometric(0.3, len(on)) - 1 + (age[on] > 38)) % n_lines
        line[on] = np.where(leaves | compares, new_line, line[on])
        item[starts[on] + step] = (kit[on] * _KIT_SIZE + product[on]) * n_lines + line[on]
        seconds[starts[on] + step] = second[on]
    session = np.repeat(np.arange(count), lengths)
    is_logged = (seconds < _DAYS * _DAY) | (np.diff(session, prepend=-1) > 0)
    return session[is_logged], item[is_logged], seconds[is_logged]
