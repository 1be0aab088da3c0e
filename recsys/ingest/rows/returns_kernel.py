"""Use up purchases with returns."""

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.compiled import kernel


@kernel
def undo(
    purchases: Ints, time: Ints, held: Ints, start: Ints, stop: Ints, sent: Ints, latest: Ints
) -> Ints:
    """Per purchase, the return that left none of it, or -1. This uses up `held`.

    A return takes the latest purchase of just its quantity, or else from the latest backwards.
    """
    last = np.full(len(held), -1)
    for number in range(len(sent)):
        choices, rest = purchases[start[number] : stop[number]][::-1], sent[number]
        for is_exact in (True, False):
            for each in choices:
                if rest == 0:
                    break
                fits = held[each] == rest if is_exact else held[each] > 0
                if fits and time[each] <= latest[number]:
                    taken = min(rest, held[each])
                    held[each] -= taken
                    rest -= taken
                    if held[each] == 0:
                        last[each] = number
    return last
