"""A session's or a customer's list, with its reasons and what a moved control did to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import streamlit as st

from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.recommend.reasons import Recommendation
from recsys.recommend.scorers.parts import Reason
from recsys.ui.lists import ranked
from recsys.ui.lists.ranked import Place
from recsys.ui.lists.rule_notes import offer_fees

HEIGHT = 420
_PARTS_SHOWN = 8
_SHORT = {"neighbour": "Goes with {}", "two hops": "By way of {}", "session": "{}"}


def explained_places(
    catalogue: Catalogue, codes: Iterable[int], listed: Sequence[Recommendation]
) -> list[Place]:
    scores = [each.score for each in listed]
    if min(scores, default=0) < 0:  # A reranker's are logits.
        scores = [math.exp(score - max(scores)) for score in scores]
    places = ranked.places_of(catalogue, codes, scores, (_in_short(e.origin) for e in listed))
    return [place._replace(parts=_parts(each)) for place, each in zip(places, listed, strict=True)]


def show_places(
    log: EventLog, title: str, places: Sequence[Place], before: Sequence[str] | None
) -> None:
    """`before` is the list under the starting settings, if they were left."""
    places = ranked.with_changes(places, before)
    offer_fees(log, places)
    if before is not None:
        st.caption(ranked.changes_in_words(places))
    ranked.ranked_list(title, places, height=HEIGHT)


def reasons_table(listed: Sequence[Recommendation]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"rank": rank, "item": each.item, "label": each.label, "score": each.score, **vars(why)}
            for rank, each in enumerate(listed, 1)
            for why in each.reasons
        ]
    )


def _in_short(reason: Reason) -> str:
    """Without the source's name or an item's id.

    >>> _in_short(Reason("neighbour", 1, "Tent · 17", "interest"))
    'Goes with Tent'
    """
    name = reason.source.rpartition(" · ")[0] or reason.source
    return _SHORT.get(reason.kind, "").format(name) or str(replace(reason, source=name))


def _parts(listed: Recommendation) -> list[tuple[str, str]]:
    """The score, and the contributions that sum to it."""
    parts = [(reason.amount, str(reason)) for reason in listed.reasons[:_PARTS_SHOWN]]
    if rest := listed.reasons[_PARTS_SHOWN:]:
        parts.append((sum(reason.amount for reason in rest), f"{len(rest)} smaller reasons"))
    digits = max(0, 2 - math.floor(math.log10(abs(listed.score) or 1)))
    total = f"{listed.score:z,.{digits}f}", "The score, which is the sum of:"
    return [total, *((f"{amount:+z,.{digits}f}", cause) for amount, cause in parts)]
