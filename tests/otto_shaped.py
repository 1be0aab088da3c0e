"""A seeded synthetic log to measure on. The benchmarks use this too."""

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Ints, last_flagged, offsets_of
from recsys.data.log import EventLog
from recsys.data.types import CART, CLICK, ORDER

_SPAN = 28 * 86_400  # Seconds.
_START = 1_790_553_600  # A Monday, at midnight in UTC.


def otto_shaped(n_events: int, n_items: int, seed: int = 0) -> EventLog:
    """A synthetic log of about `n_events` with the shape of the OTTO competition's.

    Sessions have a mean of 17 events, a median of 6 and at most 500; items are long-tailed and
    recur; 90% of events are clicks, 8% carts and 2% orders.
    """
    random = np.random.default_rng(seed)
    lengths = random.lognormal(np.log(6), 1.47, max(1, round(n_events / 17)))
    offsets = offsets_of(np.clip(lengths.round(), 2, 500).astype(np.int64))
    item, time, kind = (np.empty(offsets[-1], dtype) for dtype in (np.int32, np.int64, np.int8))
    item_of_rank = random.permutation(n_items)
    for first in range(0, len(lengths), 100_000):
        block = offsets[first : first + 100_001]
        rows, sizes = slice(block[0], block[-1]), np.diff(block)
        item[rows] = item_of_rank[_otto_ranks(random, sizes, n_items)]
        time[rows] = _otto_times(random, sizes)
        kind[rows] = random.choice([CLICK, CART, ORDER], sizes.sum(), p=[0.9, 0.08, 0.02])
    ids = (pa.array(np.arange(count)).cast(pa.string()) for count in (len(lengths), n_items))
    return EventLog(offsets, item, time, kind, *ids)


def _otto_ranks(random: np.random.Generator, lengths: Ints, n_items: int) -> Ints:
    """Popularity ranks: a Zipf-Mandelbrot draw, one near the last such draw, or a repeat."""
    starts = np.repeat(offsets_of(lengths)[:-1], lengths)
    count, head = len(starts), max(1, n_items / 8000)
    position, move = np.arange(count), random.random(count)
    fresh = (head * (1 + n_items / head) ** random.random(count) - head).astype(np.int64)
    is_fresh = (move < 0.25) | (position == starts)
    near = random.geometric(0.12, count) * random.choice([1, -1], count)
    ranks: Ints = np.abs(fresh[last_flagged(is_fresh)] + near * ~is_fresh) % n_items
    earlier = np.maximum(starts, position - random.geometric(0.5, count))
    return ranks[np.where(move > 0.7, earlier, position)]


def _otto_times(random: np.random.Generator, lengths: Ints) -> Ints:
    """Whole milliseconds: bursts of events with day-long pauses, all within four weeks."""
    offsets, count = offsets_of(lengths), lengths.sum()
    elapsed = np.cumsum(random.lognormal(np.where(random.random(count) < 0.1, 10.5, 3.6), 1.1))
    elapsed -= np.repeat(elapsed[offsets[:-1]], lengths)
    start = random.uniform(0, _SPAN, len(lengths))
    squeeze = np.minimum(1, (_SPAN - start) / elapsed[offsets[1:] - 1])
    seconds = _START + np.repeat(start, lengths) + elapsed * np.repeat(squeeze, lengths)
    return np.asarray(seconds * 1000, np.int64) * 1000
