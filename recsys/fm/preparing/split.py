"""Hold rows out so that the model cannot have seen them, or anything after them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.fm.inputs.lazy_table import LazyTable

_LEAST_USED = 0.2  # Where sessions overlap so much that a cut leaves less, time cannot part them.


@dataclass(frozen=True)
class RowSplit:
    """Positions of rows. A row of an earlier session that runs past the cut-off is in neither."""

    kept: Ints
    held_out: Ints
    description: str
    keeps_copies_together: bool = False


def hold_out(
    source: LazyTable,
    labels: Flags,
    rows: Ints,
    share: float,
    seed: int,
    originals: Callable[[], Ints | None] = lambda: None,
    flagged: str = "positive",
    kind: str = "",
) -> RowSplit:
    """The latest `share` of `rows`, or a stratified random one where time tells none apart.

    `originals` gives the row that each is a copy of. Only a random split of rows could part them.
    `flagged` is what a row is called whose label is set, and `kind` goes before "rows".
    """
    groups = rows if source.session is None else source.session[rows]
    unit = kind + ("rows" if source.session is None else "sessions")
    if source.time is not None:
        time = source.time[rows]
        starts = np.full(groups.max() + 1, np.iinfo(np.int64).max)
        np.minimum.at(starts, groups, time)
        starts = starts[groups]
        cutoff = _cutoff(time, starts, share)
        if cutoff is not None:
            moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=cutoff)
            description = f"the {unit} from {moment:%Y-%m-%d %H:%M} UTC on"
            return RowSplit(rows[time < cutoff], rows[starts >= cutoff], description)
    description = f"a random {share:.0%} of the {unit}, with the same share of {flagged}s"
    if (firsts := originals() if source.session is None else None) is not None:
        groups, description = firsts[rows], f"{description}, and equal rows kept together"
    is_held = _stratified(groups, labels[rows], share, seed)
    return RowSplit(rows[~is_held], rows[is_held], description, firsts is not None)


def _cutoff(time: Ints, starts: Ints, share: float) -> int | None:
    """The start from which the held-out rows are closest to `share` of those that stay in use."""
    starts = np.sort(starts)
    firsts = np.flatnonzero(starts[1:] != starts[:-1]) + 1
    if not len(firsts):
        return None
    held, kept = len(starts) - firsts, np.sort(time).searchsorted(starts[firsts])
    shares = held / (held + kept)
    best = np.abs(shares - share).argmin()
    is_fair = share / 4 < shares[best] < 0.8 and held[best] + kept[best] > _LEAST_USED * len(time)
    return int(starts[firsts[best]]) if is_fair else None


def _stratified(groups: Ints, labels: Flags, share: float, seed: int) -> Flags:
    random, size = np.random.default_rng([seed, 3]), groups.max() + 1
    is_present = np.bincount(groups, minlength=size) > 0
    has_positive = np.bincount(groups[labels], minlength=size) > 0
    is_held = np.zeros(size, bool)
    for stratum in map(np.flatnonzero, (has_positive, is_present & ~has_positive)):
        is_held[
            random.permutation(stratum)[: max(round(share * len(stratum)), len(stratum) > 2)]
        ] = True
    return is_held[groups]
