"""What a fitted recipe learns: for each list, a weight for each term of each part of a score.

A part is multiplied by e^(its weights · its terms), so weights of 0 leave the settings alone.
"""

import numpy as np

from recsys.core.arrays import frozen
from recsys.data.types import TARGETS
from recsys.recommend.settings import MOST_SOURCES
from recsys.sources.customers.habits import HABIT_TERMS

LISTS = (*TARGETS, "next order")
NEXT_ORDER = len(TARGETS)
"""The position of a user's list, after a session's three."""

ITEM_TERMS = ("popularity", "recent popularity", "sudden rise", "views per session")
_ROW_TERMS = ("is seen", "agreement", "steps back", "two hops", "by the customer's items")
_SEEN_TERMS = (
    "overall",
    "history weight",
    "is the last item",
    "is the one before",
    "steps back",
    "times seen",
    "is carted",
    "is ordered",
    "session's items",
    "session's repeats",
)
_CUSTOMER_TERMS = ("overall", "as a neighbour", "session's events")

NAMES = (
    *(("neighbours", name) for name in (*ITEM_TERMS, *_ROW_TERMS)),
    *(("source", str(at)) for at in range(MOST_SOURCES)),
    *(("popular", name) for name in (*ITEM_TERMS, "overall")),
    *(("seen", name) for name in (*ITEM_TERMS, *_SEEN_TERMS)),
    *(("customer", name) for name in (*ITEM_TERMS, *_CUSTOMER_TERMS, *HABIT_TERMS)),
)
"""Each weight's part and term. Every part starts with the item's terms."""

N_WEIGHTS, N_ITEM_TERMS = len(NAMES), len(ITEM_TERMS)
IS_SEEN, AGREEMENT, STEPS_BACK, TWO_HOPS, BY_HABITS, SOURCES = range(N_ITEM_TERMS, N_ITEM_TERMS + 6)
POPULAR, SEEN, CUSTOMER = (
    NAMES.index((part, ITEM_TERMS[0])) for part in ("popular", "seen", "customer")
)

UNFITTED = frozen(np.zeros((len(LISTS), N_WEIGHTS)))
LARGEST = 8.0
"""No weight lies further from 0, so that no score can overflow."""
