"""Sessions that a user types, or a program passes, as ids and names."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from recsys.core.arrays import frozen
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Items, id_texts, is_single
from recsys.data.log import NEVER, EventArrays, EventLog
from recsys.data.types import EVENT_TYPES, MICROSECONDS, position_in
from recsys.recommend.scorers.scorer import Scorer, queries_of
from recsys.sources.base import Queries

type Types = Iterable[str] | str
"""An event type for each item; or one for all; or none."""

_NOW = frozen(np.array([NEVER]))


def typed_queries(
    scorer: Scorer, catalogue: Catalogue, items: Items, types: Types, user: int = -1
) -> Queries:
    """One session. Its unknown items all get the one code after the catalogue's."""
    ids, unknown = id_texts(items), len(catalogue)
    # Text that is no id may be several, which only the caller can tell apart.
    codes = known_codes(catalogue, ids) if is_single(items) else catalogue.codes(ids, unknown)
    if not scorer.priors.is_baskets:  # Nothing is tied, so no log is needed, which saves time.
        return Queries(_events(scorer, codes, types), np.array([user]), _NOW)
    spelled = [
        id_ if c == unknown else catalogue.id_list[c] for id_, c in zip(ids, codes, strict=True)
    ]
    session = _session(scorer, spelled, types)
    own = catalogue.codes(session.item_ids.to_pylist(), unknown)
    return queries_of(session, scorer.recipe, np.array(own))._replace(user=np.array([user]))


def typed_session(
    scorer: Scorer, catalogue: Catalogue, items: Items, types: Types = ()
) -> EventLog:
    """A log of one session of these item ids, oldest first. The catalogue must hold each."""
    codes = known_codes(catalogue, id_texts(items))
    return _session(scorer, [catalogue.id_list[code] for code in codes], types)


def known_codes(catalogue: Catalogue, ids: Sequence[str]) -> list[int]:
    if -1 in (codes := catalogue.codes(ids)):
        raise RecsysError(
            f"The model has no item {ids[codes.index(-1)]!r:.60}. "
            "Give a list of ids that its log holds."
        )
    return codes


def _session(scorer: Scorer, ids: list[str], types: Types) -> EventLog:
    coded = pa.array(ids, pa.string()).dictionary_encode()
    events = _events(scorer, coded.indices.to_pylist(), types)
    return EventLog(*events, pa.array(["typed"]), coded.dictionary, has_time=False)


def _events(scorer: Scorer, codes: Sequence[int], types: Types) -> EventArrays:
    names = [types] * len(codes) if is_single(types) else list(types)
    if not codes or len(names) not in (0, len(codes)):
        raise RecsysError(
            "A session needs at least one item, and a type for each, one for all, or none."
        )
    kinds = [position_in(EVENT_TYPES, name) for name in names]
    pause = 0 if scorer.priors.is_baskets else 30 * MICROSECONDS
    return EventArrays(
        frozen(np.array([0, len(codes)], np.int64)),
        frozen(np.array(codes, np.int32)),
        frozen(np.arange(len(codes), dtype=np.int64) * pause),
        frozen(np.array(kinds or [scorer.priors.fallback_targets[0]] * len(codes), np.int8)),
    )
