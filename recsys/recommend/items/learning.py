"""What a log and its catalogue say about which items go together, and which are alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.core.memory import require_memory
from recsys.core.progress import Progress
from recsys.data.log import EventLog
from recsys.data.stats import recent_counts, stats_of
from recsys.data.types import CART, CLICK, ORDER, bought_type
from recsys.recommend.items.candidates import UNLIMITED, ItemCandidates, Why, sparse_rows
from recsys.recommend.items.content import alike_in_text
from recsys.recommend.items.products_kernel import Cut, top_products
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.sources.controls import LONGEST_SESSION

BULK = 50
"""An order of more different items than this says less about each pair, and counts in part."""

_MOST_EVENTS = 20_000_000  # Of one type. Beyond that, the latest serve.
_SMALL_LOG = 5000  # Sessions with several items.
_ENTRIES, _LEAST_KEPT, _MOST_KEPT = 8_000_000, 24, 200  # For all items, and for one.
_TREND = 0.3
_LENDERS, _LENDER_ITSELF = 20, 0.3


class ItemTables(NamedTuple):
    bought: ItemCandidates
    borrowed: ItemCandidates  # what the most similar items are bought with
    alike: ItemCandidates
    by_sales: Ints  # every item, from the best seller of late
    sales: Ints  # per item, the orders that hold it
    purchase: Ints  # a scalar: the type of event that stands for an order
    has_views: Flags  # a scalar


def learn_item_tables(log: EventLog, least: int | None, progress: Progress) -> ItemTables:
    keep = int(np.clip(_ENTRIES // log.n_items, _LEAST_KEPT, _MOST_KEPT))
    size = 60 * keep * log.n_items + 40 * min(len(log), _MOST_EVENTS)
    require_memory(size, "The lists for items", "Use fewer events or products.")
    purchase, has_views = bought_type(log.type_counts), log.type_counts[CLICK] > 0
    orders = _latest(log, purchase)
    recent = _recent(orders)
    by_sales = np.lexsort((-log.item_counts, -recent)).astype(np.int32)
    why = Why.BOUGHT if purchase in (ORDER, CART) else Why.VIEWED
    bought = _sharing(orders, least, keep, why, progress)
    alike = alike_in_text(ItemFacts.of(log), by_sales, keep, progress)
    if has_views:
        views = orders if purchase == CLICK else _latest(log, CLICK)
        viewed = bought if views is orders else _sharing(views, least, keep, Why.VIEWED, progress)
        alike = _merged(viewed, alike, keep, progress)
    borrowed = _borrowed(alike, bought, keep, progress)
    facts = stats_of(orders).sessions, np.array(purchase), np.array(has_views)
    return ItemTables(bought, borrowed, alike, by_sales, *facts)


def _latest(log: EventLog, kind: int) -> EventLog:
    is_kept, count = log.type == kind, log.type_counts[kind]
    if count > _MOST_EVENTS:
        times = log.time[::101][is_kept[::101]]
        is_kept &= log.time >= np.quantile(times, 1 - _MOST_EVENTS / count, method="lower")
    if is_kept.all():
        return log
    return replace(log, event_columns={}, rows=None).keep_events(is_kept)


def _recent(log: EventLog) -> Floats:
    half_life = stats_of(log).popularity_half_life if log.has_time else np.inf
    return recent_counts(log, half_life, log.time_range[1])


def _sharing(
    log: EventLog, least: int | None, keep: int, why: Why, progress: Progress
) -> ItemCandidates:
    """By the cosine of the sessions that hold two items, less one, and the second item's trend."""
    holds = log.to_sparse()
    holds.data[:] = 1
    sizes = np.diff(holds.indptr)
    least = least or (2 if np.count_nonzero(sizes > 1) < _SMALL_LOG else 3)
    weights = np.minimum(1, BULK / sizes) ** 2 * (sizes <= LONGEST_SESSION)
    held = (holds.T @ sparse.diags_array(weights.astype(np.float32))).tocsr()
    held.eliminate_zeros()
    scale = np.maximum(held.sum(axis=1), 1) ** np.float32(-0.5)
    recent, events = _recent(log), log.item_counts
    trend = ((recent + 1) / (events * recent.sum() / events.sum() + 1)) ** _TREND
    cut = Cut(
        (scale * trend).astype(np.float32), float(least), min(1.0, least / 2), keep, UNLIMITED
    )
    stage = "Counting shared orders" if why == Why.BOUGHT else "Counting shared views"
    found = _product(held, holds, cut, why, stage, progress)
    weight = found.weight * scale[found.item].astype(np.float32)
    return found._replace(weight=weight.clip(max=1))


def _merged(
    viewed: ItemCandidates, text: ItemCandidates, keep: int, progress: Progress
) -> ItemCandidates:
    """Views count twice as much as text. For an item that lacks them, its text stands in."""
    best = viewed.weight[viewed.starts[viewed.item]]
    by_views = viewed.weight / best * viewed.evidence / (viewed.evidence + 2)
    lacks_views = np.diff(viewed.starts) == 0
    by_text = text.weight * np.where(lacks_views[text.item] | lacks_views[text.neighbour], 1, 0.5)
    sums = (viewed.matrix(by_views) + text.matrix(by_text)) / 1.5
    same = sparse.eye_array(len(lacks_views))
    found = _product(same, sums, _plain_cut(same, keep), Why.TEXT, "Adding views to text", progress)
    sessions = found.values_in(viewed.matrix(viewed.evidence))
    return found._replace(
        why=np.where(sessions > 0, Why.VIEWED, Why.TEXT).astype(np.int8),
        evidence=np.where(sessions > 0, sessions, found.values_in(text.matrix(text.evidence))),
    )


def _borrowed(
    alike: ItemCandidates, bought: ItemCandidates, keep: int, progress: Progress
) -> ItemCandidates:
    """The weighted mean of the most similar items' rows, in each of which the lender stands too."""
    item, n_items = alike.item, len(alike.starts) - 1
    is_lender = np.arange(len(item)) - alike.starts[item] < _LENDERS
    says = alike.weight**3 * is_lender * (np.diff(bought.starts) < keep)[item]
    says /= np.maximum(np.bincount(item, says, n_items), 1e-30)[item]
    lenders = alike.matrix(says)
    lent = bought.matrix(bought.weight) + _LENDER_ITSELF * sparse.eye_array(n_items)
    stage = "Borrowing from similar items"
    found = _product(lenders, lent, _plain_cut(lent, keep), Why.BORROWED, stage, progress)
    # A lender that is listed mainly for its own sake keeps its own reason.
    itself = _LENDER_ITSELF * found.values_in(lenders)
    is_itself = 2 * itself >= found.weight
    why, evidence = (found.values_in(alike.matrix(each)) for each in (alike.why, alike.evidence))
    return found._replace(
        weight=found.weight.clip(max=1),
        why=np.where(is_itself, why, found.why),
        evidence=np.where(is_itself, evidence, found.evidence - (itself > 0)),
    )


def _plain_cut(right: sparse.sparray, keep: int) -> Cut:
    return Cut(np.ones(right.shape[1], np.float32), 1e-9, 0.0, keep, UNLIMITED)


def _product(
    left: sparse.sparray, right: sparse.sparray, cut: Cut, why: Why, stage: str, progress: Progress
) -> ItemCandidates:
    factors = sparse_rows(left), sparse_rows(right)

    def best(first: int, stop: int) -> tuple[Array, Array, Array]:
        return top_products(*factors, cut, first, stop)

    return ItemCandidates.gathered(best, left.shape[0], why, stage, progress)
