"""Values of which training learned nothing score as the average of their field."""

import numpy as np

from recsys.core.arrays import Ints
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.fields import MISSING, OTHER, Scale
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows

_TOO_FEW_ROWS, _TOO_SMALL_A_SHARE = 10, 0.01


def with_gaps_filled(parameters: Parameters, encoder: Encoder, rows: EncodedRows) -> Parameters:
    """Left at zero, a blank would lie anywhere: only differences within a field mean anything."""
    filled, counts = parameters.copy(), encoder.counts(rows)
    for field in encoder.fields:
        if not isinstance(field, Scale):  # Whose zero is its average.
            span = encoder.span(field.name)
            too_few = min(_TOO_FEW_ROWS, _TOO_SMALL_A_SHARE * counts[span].sum())
            for slot in (MISSING, OTHER):
                if counts[span][slot] < too_few:
                    _set_to_mean(filled, span, slot, counts[span])
    return filled


def _set_to_mean(parameters: Parameters, span: slice, slot: int, rows: Ints) -> None:
    shares = rows / rows.sum()
    for array in (parameters.weights[span], parameters.factors[span]):
        # Not a matrix product, whose last bits depend on the number of threads.
        array[slot] = np.einsum("i,i...->...", shares, array)
