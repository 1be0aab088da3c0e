"""Hold rows out so that the model cannot have seen them, or anything after them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from recsys.arrays import Flags, Ints
from recsys.fm.derived import UNKNOWN_TIME
from recsys.fm.source import Source


@dataclass(frozen=True)
class Split:
    """Positions of rows. A row of an earlier session that runs past the cut-off is in neither."""

    kept: Ints
    held_out: Ints
    description: str


def hold_out(source: Source, labels: Flags, rows: Ints, share: float, seed: int) -> Split:
    """The latest `share` of `rows`, or a stratified random one where time tells none apart."""
    groups = rows if source.session is None else source.session[rows]
    unit = "rows" if source.session is None else "sessions"
    if source.time is not None:
        time = source.time[rows]
        starts = np.full(groups.max() + 1, np.iinfo(np.int64).max)
        np.minimum.at(starts, groups, time)
        starts = starts[groups]
        cutoff = _cutoff(starts, share)
        if cutoff is not None:
            moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=cutoff)
            description = f"the {unit} from {moment:%Y-%m-%d %H:%M} UTC on"
            return Split(rows[time < cutoff], rows[starts >= cutoff], description)
    is_held = _stratified(groups, labels[rows], share, seed)
    description = f"a random {share:.0%} of the {unit}, with the same share of positives"
    return Split(rows[~is_held], rows[is_held], description)


def _cutoff(starts: Ints, share: float) -> int | None:
    """The time from which about `share` of the rows start, with some rows on either side."""
    position = min(int(len(starts) * (1 - share)), len(starts) - 1)
    cutoff = np.partition(starts, position)[position]
    if cutoff > starts.min() and cutoff != UNKNOWN_TIME:
        return int(cutoff)
    later = starts[starts > cutoff]
    return int(later.min()) if len(later) >= share * len(starts) / 4 else None


def _stratified(groups: Ints, labels: Flags, share: float, seed: int) -> Flags:
    random, size = np.random.default_rng([seed, 3]), groups.max() + 1
    is_present = np.bincount(groups, minlength=size) > 0
    has_positive = np.bincount(groups[labels], minlength=size) > 0
    is_held = np.zeros(size, bool)
    for stratum in map(np.flatnonzero, (has_positive, is_present & ~has_positive)):
        is_held[random.permutation(stratum)[: round(share * len(stratum))]] = True
    return is_held[groups]
