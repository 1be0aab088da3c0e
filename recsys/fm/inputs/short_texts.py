"""Number the distinct texts of a column in which each fits a machine word, as most ids do.

That is several times as fast as Arrow, which hashes and compares text of any length.
"""

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints
from recsys.core.compiled import kernel
from recsys.data.cells import bytes_of

_LONGEST = 7  # Bytes. The eighth holds the length.
_FEWEST_CELLS = 50_000  # Fewer are not worth compiling a kernel.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


def dictionary_encoded(cells: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """As Arrow's `dictionary_encode`, in one array. A null may become an empty text."""
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    is_long_text = len(cells) >= _FEWEST_CELLS and cells.type == pa.string()
    if not is_long_text or any(np.diff(bytes_of(c)[0]).max(initial=0) > _LONGEST for c in chunks):
        return pa.chunked_array(chunks, cells.type).dictionary_encode().combine_chunks()
    cells = pa.concat_arrays([c.fill_null("") if c.null_count else c for c in chunks])
    starts, data = bytes_of(cells)
    # The eight bytes from each position on.
    words = np.ndarray(len(data) + 1, "<u8", np.append(data, np.zeros(8, np.uint8)), strides=(1,))
    codes, bits = np.empty(len(cells), np.int32), 12
    while not len(firsts := _number(starts, words, bits, codes)):
        bits += 4
    return pa.DictionaryArray.from_arrays(codes, cells.take(firsts), safe=False)


@kernel
def _number(starts: Ints, words: Array, bits: int, codes: Ints) -> Ints:
    """Fill `codes`, and give each one's first row; or none, if 2 ** `bits` slots are too few."""
    most, last_slot = min(len(codes), 1 << (bits - 2)), np.uint64((1 << bits) - 1)
    slots, count = np.full(1 << bits, -1, np.int32), 0
    keys, firsts = np.empty(most, np.uint64), np.empty(most, np.int64)
    for row in range(len(codes)):
        length = starts[row + 1] - starts[row]
        key = words[starts[row]] & np.uint64((1 << 8 * length) - 1) | np.uint64(length << 56)
        slot = key * _SCATTER >> np.uint64(64 - bits)
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + np.uint64(1)) & last_slot
        if slots[slot] < 0:
            if count == most:
                return firsts[:0]
            slots[slot], keys[count], firsts[count] = count, key, row
            count += 1
        codes[row] = slots[slot]
    return firsts[:count]
