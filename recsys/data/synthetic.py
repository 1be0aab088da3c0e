"""A seeded synthetic shop to look at."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Floats, Ints, offsets_of
from recsys.data.catalogue import Catalogue
from recsys.data.ids import in_id_order
from recsys.data.log import NEVER, USER, EventLog
from recsys.data.synthetic_catalogue import CONSUMABLES, KITS, LINES, REGIONS
from recsys.data.types import CART, CLICK, LIKE, MICROSECONDS, ORDER

_DAY = 86_400
_DAYS = 56
_START = 1_790_553_600  # A Monday, at midnight in UTC.
_KIT_SIZE = 8
_KIT_SHARES = 1 / np.sqrt(1 + np.arange(len(KITS)))
_KIT_SHARES /= _KIT_SHARES.sum()
_STAPLES = 3
_GUESTS = 0.1
_RETURNS = 0.04
_ITEM_COLUMNS = ("category1_name", "category2_name", "price")
_USER_COLUMNS = ("age", "gender", "country", "region", "platform")
_VISITS_BY_HOUR = np.array(
    [3, 2, 1, 1, 1, 1, 2, 4, 5, 6, 6, 7, 9, 8, 6, 6, 6, 7, 9, 11, 13, 13, 10, 6]
)


class _Views(NamedTuple):
    """Product views, in order of session and time."""

    session: Ints
    item: Ints
    second: Ints


def demo_shop(n_sessions: int = 20_000, seed: int = 0) -> EventLog:
    """A synthetic shop with about seven events a session, over eight weeks.

    Shoppers compare the lines of one product, move on to products that go with it, and at times
    return much later for something else. Whether they buy depends on age × kit, gender × line
    and platform × price, which a linear model cannot see. Each has two favourite kits, and one
    in seven restocks some consumables at intervals of their own. Some visit as guests, and a
    few purchases are sent back.

    Args:
        n_sessions: How many sessions it has. They come from a fifth as many users.
        seed: The same seed gives the same shop.
    """
    random = np.random.default_rng(seed)
    products, users = _products(random), _users(random, max(1, n_sessions // 5))
    regular, restock_day, restocked = _restock(random, users, products)
    browser = random.integers(len(users["age"]), size=n_sessions - len(regular))
    day = random.integers(_DAYS, size=len(browser))
    browsed = _browse(random, users["age"][browser], users["kits"][browser], day)
    restocked = restocked._replace(session=len(browser) + restocked.session)
    session, item, second = map(np.concatenate, zip(browsed, restocked, strict=True))
    is_restock, user = session >= len(browser), np.append(browser, regular)[session]
    is_guest = (random.random(n_sessions) < _GUESTS)[session] & ~is_restock

    appeal = _appeal(users, products, user, item) - 2 * products["is_consumable"][item]
    draws = random.random((4, len(item)))
    carted = is_restock | (draws[0] < 0.6 / (1 + np.exp(1.6 - appeal)))
    ordered = is_restock | (carted & (draws[1] < 0.9 / (1 + np.exp(-appeal))))
    happened = np.column_stack([np.ones(len(item), bool), draws[2] < 0.05, carted, ordered])
    view, stage = np.nonzero(happened)
    kind = np.array([CLICK, LIKE, CART, ORDER], np.int8)[stage]
    back_at = second + random.integers(2 * _DAY, 10 * _DAY, len(item))
    goes_back = (draws[3] < _RETURNS) & ~is_restock & ~is_guest & (back_at < _DAYS * _DAY)
    is_returned = goes_back[view] & (kind == ORDER)

    _, codes = in_id_order(user_ids := _text(users[USER]))
    traits = {name: _text(users[name]) for name in _USER_COLUMNS}
    by_day = np.argsort(np.append(day, restock_day), kind="stable")
    events = np.argsort(number := np.argsort(by_day)[session[view]], kind="stable")
    returned = np.where(is_returned, (_START + back_at[view]) * MICROSECONDS, NEVER)
    return EventLog(
        offsets=offsets_of(np.bincount(number)),
        item=item[view][events].astype(np.int32),
        time=(_START + second[view] + 4 * stage)[events] * MICROSECONDS,
        type=kind[events],
        session_ids=_text(1 + np.arange(n_sessions)),
        item_ids=_text(1001 + np.arange(len(products["name"]))),
        item_names=_text(products["name"]),
        item_columns={name: _text(products[name]) for name in _ITEM_COLUMNS},
        item_prices=products["price"],
        user=np.where(is_guest, np.int32(-1), codes[user])[view][events],
        users=Catalogue(user_ids, None, traits).take(np.argsort(codes)),
        returned=returned[events] if is_returned.any() else None,
    )


def _text(values: Array) -> pa.Array:
    return pa.array(values).cast(pa.string())


def _products(random: np.random.Generator) -> dict[str, Array]:
    """One row per item. An item's code is (kit × kit size + product) × lines + line."""
    rows = [
        (
            f"{line} {product}",
            kit.department,
            kit.name,
            price * markup,
            kit.age_lean,
            at,
            product in CONSUMABLES,
        )
        for at, kit in enumerate(KITS)
        for product, price in kit.prices.items()
        for line, markup in LINES.items()
    ]
    names = (
        "name",
        "category1_name",
        "category2_name",
        "price",
        "age_lean",
        "kit",
        "is_consumable",
    )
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
        "kits": random.choice(len(KITS), (count, 2), p=_KIT_SHARES),
    }


def _appeal(users: dict[str, Array], products: dict[str, Array], user: Ints, item: Ints) -> Floats:
    appeal: Floats = (
        3.2 * np.tanh((users["age"][user] - 38) / 8) * products["age_lean"][item]
        + 1.6 * users["gender_lean"][user] * np.where(item % 2, 1, -1)
        + 1.4 * np.where(users["platform"][user] == "Web", 1, -1) * products["dearness"][item]
    )
    return appeal


def _arrivals(random: np.random.Generator, day: Ints) -> Ints:
    hour = random.choice(24, len(day), p=_VISITS_BY_HOUR / _VISITS_BY_HOUR.sum())
    return day * _DAY + hour * 3600 + random.integers(3600, size=len(day))


def _restock(
    random: np.random.Generator, users: dict[str, Array], products: dict[str, Array]
) -> tuple[Ints, Ints, _Views]:
    """Each restocking session's user and day, and the views of what it buys."""
    regulars = np.arange(len(users["age"]) // 7)
    offered = np.flatnonzero(products["is_consumable"]).reshape(-1, len(LINES))
    is_favourite = (users["kits"][regulars, :, None] == products["kit"][offered[:, 0]]).any(axis=1)
    liking = _appeal(users, products, regulars[:, None, None], offered)
    liking += 2.5 * is_favourite[..., None] + random.gumbel(size=liking.shape)
    chosen = np.argsort(-liking.max(axis=2), axis=1)[:, :_STAPLES]  # One line of each product.
    staples = offered[chosen, np.take_along_axis(liking.argmax(axis=2), chosen, axis=1)]

    gap = random.integers(7, 22, (len(regulars), 1))
    rounds = np.arange(_DAYS // 7)
    day = random.integers(gap) + gap * rounds + random.integers(-1, 2, (len(regulars), len(rounds)))
    user, visit = np.nonzero((day >= 0) & (day < _DAYS))
    lasts = random.integers(1, 3, staples.shape)  # Some last for two visits.
    lasts[:, 0] = 1
    session, place = np.nonzero(visit[:, None] % lasts[user] == 0)
    second = _arrivals(random, day := day[user, visit])[session] + 40 * place
    return user, day, _Views(session, staples[user[session], place], second)


def _browse(random: np.random.Generator, age: Array, favourites: Ints, day: Ints) -> _Views:
    """For each session: its user's age and favourite kits, and its day."""
    count, n_kits, n_lines = len(age), len(KITS), len(LINES)
    lengths = np.minimum(1 + random.lognormal(1.25, 0.8, count).astype(int), 60)
    second = _arrivals(random, day)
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
        favourite = favourites[on, random.integers(2, size=len(on))]
        other = random.choice(n_kits, len(on), p=_KIT_SHARES)
        new_kit = np.where(random.random(len(on)) < 0.65, favourite, other)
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
    return _Views(session[is_logged], item[is_logged], seconds[is_logged])
