"""Line up lists from elsewhere with some labels, and count what is amiss in them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.ids import codes_in
from recsys.data.lists import Lists
from recsys.data.log import EventLog
from recsys.data.types import ORDER
from recsys.scoring.holdout import bought_before, seen_before
from recsys.scoring.id_lists import IdLists, codes_of, read_id_lists, unsplit_rows, unwrapped
from recsys.scoring.labels import Labels, pair_keys
from recsys.scoring.list_files import EVERY_TARGET, ListRows
from recsys.scoring.settings import Goal
from recsys.scoring.split import Split

_TOO_MANY_TO_MISS = 50  # Sound lists hold at least one of so many labelled items somewhere.
_NOTES = {
    "repeated_items": "Places that repeat an item of their list, and earn nothing: {:,}.",
    "unknown_items": "Places whose item is not in the log, and which count as misses: {:,}.",
    "seen_items": "Seen items that were taken out, so that later ones moved up: {:,}.",
    "unknown_sessions": "Sessions that have lists but are not held out, and are ignored: {:,}.",
    "unknown_users": "Users that have lists but are not held out, and are ignored: {:,}.",
}


@dataclass(frozen=True)
class OutsideLists:
    lists: Lists
    counts: dict[str, int]
    notes: list[str]


def lined_up(rows: ListRows, truth: Labels, goal: Goal, split: Split | None = None) -> OutsideLists:
    """The first k places of each query's lists.

    Only the `split` that the labels come from can tell which items are unknown or seen.
    """
    is_labelled = np.zeros((len(goal.targets), len(truth.query_ids)), bool)
    is_labelled[truth.target, truth.query] = True
    rows, query, strangers = _of_known_queries(rows, truth, goal)
    serves = _lists_served(rows, query, goal)
    has_row = np.zeros_like(is_labelled)
    for target, flags in enumerate(serves):
        has_row[target, query[flags]] = True
    if not (has_row & is_labelled).any():
        raise RecsysError(
            f"{rows.name} has no row that the labels score: its rows are for "
            f"{_targets_in(has_row, goal)}, and those {goal.lists_for}' labels for "
            f"{_targets_in(is_labelled & has_row.any(axis=0), goal)}. Write rows for those."
        )
    if not split:  # Without the log there is no coverage, so only labelled rows matter.
        is_scored = (serves & is_labelled[:, query]).any(axis=0)
        rows, query, serves = rows.only(is_scored), query[is_scored], serves[:, is_scored]
    ids = read_id_lists(rows.cells, truth.item_ids)
    _check_ids(rows, ids, truth.item_ids)

    is_empty = np.bincount(ids.row, minlength=len(query)) == 0
    absent, labelled = is_labelled & ~has_row, int(is_labelled.sum())
    counts = {
        f"missing_{goal.lists_for}": int((is_labelled.any(axis=0) & ~has_row.any(axis=0)).sum()),
        "labelled_rows": labelled,
        "missing_rows": int(absent.sum()),
    }
    notes = list(rows.notes)
    if absent.any():
        notes.append(
            f"{absent.sum():,} of {labelled:,} labelled rows are absent "
            f"({_targets_in(absent, goal)}), and count as misses."
        )
    if empty := int((serves & is_labelled[:, query] & is_empty).sum()):
        notes.append(f"{empty:,} of {labelled:,} labelled rows are empty, and count as misses.")
    if (ids.code < 0).all():
        notes.append(f"No listed id is among the labels, for any {goal.query}.")

    if split and goal.unseen_only:
        is_seen = seen_before(split, goal, query[ids.row], ids.code)
        counts["seen_items"] = int((is_seen & (ids.place < goal.k)).sum())
        ids = ids.only(~is_seen)
    ids = ids.only(ids.place < goal.k)
    counts["repeated_items"] = _repeats(ids, len(truth.item_ids))
    if split:
        counts["unknown_items"] = int((ids.code < 0).sum())
        counts[f"unknown_{goal.lists_for}"] = strangers
    notes += [note.format(counts[name]) for name, note in _NOTES.items() if counts.get(name)]
    is_short = ~is_empty & (np.bincount(ids.row, minlength=len(query)) < goal.k)
    if short := int((serves & is_labelled[:, query] & is_short).sum()):
        notes.append(f"{short:,} of {labelled:,} labelled rows list fewer than {goal.k:,} items.")
    if split and goal.lists_for == "users":
        notes += _on_hidden_purchases(split, query[ids.row], ids.code)

    listed = np.full((*is_labelled.shape, ids.place.max(initial=0) + 1), -1, np.int32)
    for target, flags in enumerate(serves):
        own = flags[ids.row]
        listed[target, query[ids.row[own]], ids.place[own]] = ids.code[own]
    no_scores = np.broadcast_to(0.0, listed.shape)
    lists = Lists(goal.query, truth.query_ids, Catalogue(truth.item_ids), listed, no_scores)
    return OutsideLists(lists, counts, notes)


def _on_hidden_purchases(split: Split, query: Ints, item: Ints) -> list[str]:
    share = bought_before(split, split.labels.query, split.labels.item).mean()
    if not share or bought_before(split, query, item).any():
        return []
    return [
        f"No list holds an item that its user has bought, though {share:.0%} of the labels are "
        "such items. Let the lists hold them, or score first buys alone (--unseen-only)."
    ]


def leak_warning(log: EventLog, split: Split, rows: ListRows, lists: Lists) -> str | None:
    """Whether the lists know of ids that are in the log, but in neither file of its split."""
    train, visible = split.train, split.visible
    if lists.query == "user" and log.users is not None and train.user is not None:
        codes = np.setdiff1d(log.session_users, train.user)
        later = log.users.ids.take(codes[codes >= 0])
    else:
        given = pa.concat_arrays([train.session_ids, visible.session_ids])
        later = log.session_ids.filter(codes_in(given, log.session_ids) < 0)
    queries = codes_of(rows.query.unique(), later) >= 0
    is_later = (log.item_counts > 0) & (train.item_counts + visible.item_counts == 0)
    items = is_later[np.unique(lists.item[lists.item >= 0])]
    signs = {f"{lists.query}s": queries.sum(), "items": items.sum()}
    if not (found := ", ".join(f"{name} {count:,}" for name, count in signs.items() if count)):
        return None
    return (
        f"Do not trust this score: {rows.name} seems to have been made from the held-out period "
        f"too. It has ids that the log holds only after the split ({found}). "
        "Make the lists from what `recsys split` writes with the same options."
    )


def _of_known_queries(rows: ListRows, truth: Labels, goal: Goal) -> tuple[ListRows, Ints, int]:
    """The rows of the labels' queries, their codes, and how many other queries there are."""
    if goal.lists_for == "users":
        rows = rows.only(np.isin(rows.target, (EVERY_TARGET, ORDER)))
        if not len(rows.target):
            raise RecsysError(f"{rows.name} has no list for orders, which users are scored on.")
        rows = replace(rows, target=np.full(len(rows.target), EVERY_TARGET))
    query = codes_of(rows.query, truth.query_ids)
    if (query < 0).all():
        raise RecsysError(
            f"{rows.name} shares no {goal.query} with the labels. "
            "Check that both are for one test file."
        )
    return rows.only(query >= 0), query[query >= 0], len(rows.query.filter(query < 0).unique())


def _lists_served(rows: ListRows, query: Ints, goal: Goal) -> Flags:
    """Targets × rows. No list may have two rows."""
    serves = (rows.target == np.arange(len(goal.targets))[:, None]) | (rows.target == EVERY_TARGET)
    for flags in serves:
        is_twice = flags & (np.bincount(query, flags)[query] > 1)
        if is_twice.any():
            twice = rows.title(int(is_twice.argmax()))
            raise RecsysError(f"{rows.name} has more than one row for '{twice}'. Keep one.")
    return np.asarray(serves)


def _targets_in(flagged: Flags, goal: Goal) -> str:
    return " and ".join(name for name, row in zip(goal.targets, flagged, strict=True) if row.any())


def _repeats(ids: IdLists, n_items: int) -> int:
    item = np.where(ids.code >= 0, ids.code, n_items + np.asarray(ids.spelling.indices))
    return int((np.diff(np.sort(pair_keys(ids.row, item))) == 0).sum())


def _check_ids(rows: ListRows, ids: IdLists, item_ids: pa.Array) -> None:
    """Refuse lists that would miss for how they are written, and not for what they hold."""
    if not len(ids.row):
        raise RecsysError(f"Every labelled row of {rows.name} is empty. Write ids between spaces.")
    if len(odd := unsplit_rows(ids, item_ids)):
        raise RecsysError(
            f"{rows.name} separates ids in more than one way, as in the row "
            f"'{rows.title(odd[0])}'. Write all of them between spaces."
        )
    if (ids.code >= 0).any():
        return
    listed = unwrapped(ids.spelling.dictionary).drop_null()
    are_many = min(len(item_ids), len(listed)) >= _TOO_MANY_TO_MISS
    if are_many or not _shapes(listed) & _shapes(item_ids):
        raise RecsysError(
            f"{rows.name} shares no item with the labels: it lists ids such as "
            f"{listed[0].as_py()!r:.60}, and they have ids such as {item_ids[0].as_py()!r:.60}. "
            "Write the log's own item ids."
        )


def _shapes(ids: pa.Array) -> set[str]:
    """
    >>> sorted(_shapes(pa.array(["22423", "7", "007", "85123A", "sku-12"])))
    ['01', '1', '1a', 'a-1']
    """
    for pattern, mark in ((r"\pL+", "a"), (r"[1-9]\d*", "1"), (r"0+", "0"), (r"0($|\D)", r"1\1")):
        ids = pc.replace_substring_regex(ids, pattern, mark)
    return set(ids.unique().to_pylist())
