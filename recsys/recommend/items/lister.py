"""The one path from items to their lists: candidates, fallbacks, list rules, reasons."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress
from recsys.core.threads import chunks_of, in_threads
from recsys.data.ids import Items, id_texts
from recsys.data.lists import Detail, Lists
from recsys.data.log import EventLog
from recsys.data.types import CART, ORDER, position_in
from recsys.recommend.items.candidates import ItemCandidates, Why
from recsys.recommend.items.content import twins
from recsys.recommend.items.evidence import ItemEvidence
from recsys.recommend.items.learning import ItemTables
from recsys.recommend.items.list_kernel import Places, Shelves, fill_lists
from recsys.recommend.list_maker import checked_length
from recsys.recommend.list_rules.base import ListRule, selection_of
from recsys.recommend.list_rules.facts import ItemFacts, codes_of
from recsys.recommend.list_rules.selection_kernel import FILLED, OwnItems
from recsys.recommend.settings import ITEM_LISTS, ItemList, Recipe
from recsys.recommend.typed import known_codes

_PLACES_AT_ONCE = 1_000_000


class ItemLister:
    """One kind of list, set up under some rules."""

    def __init__(
        self, tables: ItemTables, items: ItemFacts, rules: Sequence[ListRule], kind: ItemList
    ) -> None:
        self.tables, self.items = tables, items
        self.kind = kind = ITEM_LISTS[position_in(ITEM_LISTS, kind)]
        self.selection = selection_of(rules, items)
        self.tiers = tables.bought, tables.borrowed, tables.alike
        if kind == "similar":
            none = ItemCandidates.none(len(items))
            # Without views, what shares its orders is nearer to an item than a best seller is.
            self.tiers = tables.alike, none if tables.has_views else tables.bought, none
        allowed = tables.by_sales[~self.selection.excluded[tables.by_sales]]
        self.shelves, self.fillers = self._shelves(allowed), self.selection.fillers(allowed)

    def lists(self, of: Items | None, k: int, progress: Progress) -> Lists:
        catalogue = self.items.catalogue
        codes = np.arange(len(catalogue), dtype=np.int32)
        if of is not None:
            codes = np.array(list(dict.fromkeys(known_codes(catalogue, id_texts(of)))), np.int32)
        if not len(codes):
            raise RecsysError("Give at least one item.")
        return self.lists_of_codes(codes, k, progress)

    def lists_of_codes(self, codes: Ints, k: int, progress: Progress) -> Lists:
        catalogue = self.items.catalogue
        require_memory(40 * len(codes) * checked_length(k), "These lists", "Make them shorter.")
        chunks = chunks_of(len(codes), max(1, _PLACES_AT_ONCE // self.selection.depth(k)))
        parts = in_threads(lambda at: self.places(codes[at], k), chunks, "Making lists", progress)
        item, score, why, evidence = (np.concatenate(p)[None] for p in zip(*parts, strict=True))
        reasons = Detail(self._reason_codes(item, why, evidence), self._spelled)
        n_candidates = np.sum([np.diff(tier.starts) for tier in self.tiers], axis=0)
        return Lists(
            "item",
            catalogue.ids.take(codes),
            catalogue,
            item,
            score,
            without_candidates=int((n_candidates[codes] == 0).sum()),
            details={"reason": reasons, "evidence": Detail(evidence)},
        )

    def one(self, item_id: str, k: int) -> tuple[bool, list[tuple[str, float, str]]]:
        """Whether the item is known, and each place's id, score and reason; else best sellers."""
        codes = np.array(self.items.catalogue.codes([item_id]), np.int32)
        item, score, why, evidence = (each[0] for each in self.places(codes, checked_length(k)))
        reasons, ids = self._reason_codes(item, why, evidence), self.items.catalogue.id_list
        places = zip(item.tolist(), score.tolist(), reasons.tolist(), strict=True)
        return bool(codes[0] >= 0), [(ids[i], s, self._reason(r)) for i, s, r in places if i >= 0]

    def baseline(self, first: ItemCandidates | None = None) -> ItemLister:
        """The shop's best sellers for every item, after any `first`, under the same rules."""
        plain, none = copy(self), ItemCandidates.none(len(self.items))
        plain.tiers = none if first is None else first, none, none
        no_category = np.full_like(self.shelves.category, len(self.shelves.sellers.starts) - 3)
        plain.shelves = self.shelves._replace(category=no_category)
        return plain

    def places(self, codes: Ints, k: int) -> Places:
        selection, shape = self.selection, (len(codes), self.selection.depth(k))
        blank = (np.zeros(shape, kind) for kind in (np.float32, np.int8, np.int32))
        found = Places(np.full(shape, -1, np.int32), *blank)
        fill_lists(codes, self.tiers, self.shelves, selection.excluded, found)
        if not selection:
            return found
        own = OwnItems(offsets_of(codes >= 0), codes[codes >= 0])
        item, score, origin = selection.apply(found.item, found.score, own, self.fillers, k)
        at, is_filled = (np.arange(len(codes))[:, None], origin.clip(0)), origin == FILLED
        why = np.where(origin >= 0, found.why[at], np.where(is_filled, Why.SHOP, Why.PINNED))
        evidence = np.where(origin >= 0, found.evidence[at], self.tables.sales[item] * is_filled)
        return Places(item, score, why.astype(np.int8), evidence.astype(np.int32))

    def _shelves(self, allowed: Ints) -> Shelves:
        items, name = self.items, self.items.category
        category = codes_of(items.columns[name]) if name else np.full(len(items), -1, np.int32)
        count = category.max() + 1
        shelved = allowed[category[allowed] >= 0]
        shelved = shelved[np.argsort(category[shelved], kind="stable")]
        lengths = np.append(np.bincount(category[shelved], minlength=count + 1), len(allowed))
        starts, seller = offsets_of(lengths), np.concatenate([shelved, allowed])
        place = np.arange(len(seller)) - np.repeat(starts[:-1], lengths)
        why = np.repeat(np.array([Why.CATEGORY, Why.SHOP], np.int8), [len(shelved), len(allowed)])
        weight, sales = (1 / (place + 2)).astype(np.float32), self.tables.sales[seller]
        sellers = ItemCandidates(starts, seller, weight, why, sales.astype(np.int32))
        rows = np.where(category < 0, count, category).astype(np.int32)
        return Shelves(sellers, rows, twins(items, self.tables.sales > 0))

    def _reason_codes(self, item: Ints, why: Ints, evidence: Ints) -> Ints:
        """A number for each wording, which `_reason` reads."""
        category = 2 * self.shelves.category[item] * (why == Why.CATEGORY)
        detail = np.where(why >= Why.CATEGORY, category + (evidence > 0), evidence)
        return detail.astype(np.int64) * len(Why) + why

    def _spelled(self, codes: Array) -> pa.Array:
        distinct, positions = np.unique(codes, return_inverse=True)
        return pa.array(map(self._reason, distinct.tolist()), pa.string()).take(positions)

    def _reason(self, code: int) -> str:
        (count, why), purchase = divmod(code, len(Why)), self.tables.purchase
        best, plural = "Best seller" if purchase == ORDER else "Popular", "s" * (count != 1)
        match why:
            case Why.BOUGHT if purchase == CART:
                return f"In the same cart in {count:,} session{plural}"
            case Why.BOUGHT:
                return f"Bought together in {count:,} order{plural}"
            case Why.BORROWED:
                verb = "Bought" if purchase == ORDER else "Goes"
                return f"{verb} with {count:,} similar product{plural}"
            case Why.VIEWED:
                return f"Viewed together in {count:,} session{plural}"
            case Why.TEXT:
                return f"Similar description ({count}% alike)"
            case Why.NEIGHBOUR:
                return "Often in the same sessions"
            case Why.CATEGORY:
                return f"{best if count % 2 else 'Also'} in {self._categories[count // 2]}"
            case Why.SHOP:
                return best if count else "Also in the shop"
        return "Pinned"

    @cached_property
    def _categories(self) -> list[str]:
        cells = self.items.columns[str(self.items.category)]
        return list(cells.dictionary_encode().dictionary.to_pylist())


def lister_of(log: EventLog, recipe: Recipe, kind: ItemList, progress: Progress) -> ItemLister:
    """As a fitted model's, without the wait for the recipe's sources."""
    tables = ItemEvidence(log, recipe.item_lists.least_shared).tables(progress)
    return ItemLister(tables, ItemFacts.of(log), recipe.list_rules, kind)
