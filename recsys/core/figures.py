"""Figures have as many digits as their interval supports."""

import math


def digits_for(low: float, high: float) -> int:
    """The decimals down to the first digit of an interval's margin.

    >>> digits_for(0.67, 0.75), digits_for(0.196, 0.204), digits_for(900, 1200)
    (2, 3, 0)
    """
    margin = (high - low) / 2
    return max(0, math.ceil(-math.log10(margin))) if 0 < margin < math.inf else 3
