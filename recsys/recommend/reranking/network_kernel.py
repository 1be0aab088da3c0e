"""A network of two hidden layers that scores rows, and its gradient under a softmax per list.

Each sum has one order, whatever the rows beside it, which BLAS would not promise.
"""

from typing import Any, NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, kernel, lean_kernel
from recsys.core.vectors import LANES, load, spread, store, total

ROWS_AT_ONCE, COLUMNS_AT_ONCE = 4, 2 * LANES
_BLOCK = 128
_TINY, _EPSILON = np.float32(1e-25), np.float32(1e-6)
_OCTAVE = np.float32(2**-23)  # of a float's bits
_ONE = int(np.float32(1).view(np.int32))


class Scaling(NamedTuple):
    """Per feature. Its input is ≈ log2(1 + |value| × gain), signed, clipped and standardised."""

    gain: Array
    low: Array
    high: Array
    mean: Array
    factor: Array


class Layers(NamedTuple):
    """The inputs end in a constant 1, in place of biases, and then in zeros up to `n_inputs`."""

    first: Array  # inputs × units
    second: Array  # units × units
    last: Array  # per unit of the second


class Lessons(NamedTuple):
    """List `n` has the rows `starts[n]:starts[n + 1]`."""

    features: Array
    starts: Array
    credit: Array  # per row
    offset: Array  # per row: minus the logarithm of its chance to be drawn


@lean_kernel
def scale_rows(scaling: Scaling, features: Array, inputs: Array) -> None:
    gain, low, high, mean, factor = scaling
    for row in range(len(features)):
        for at in range(len(gain)):
            value = features[row, at]
            bits = np.float32(np.float32(1) + abs(value) * gain[at]).view(np.int32)
            size = np.copysign(np.float32(np.int32(bits - _ONE)) * _OCTAVE, value)
            inputs[row, at] = (min(max(size, low[at]), high[at]) - mean[at]) * factor[at]
        inputs[row, len(gain)] = 1


@kernel
def score_rows(scaling: Scaling, layers: Layers, features: Array) -> Array:
    scores = np.empty(len(features) + _BLOCK, np.float32)
    inputs = np.zeros((_BLOCK, len(layers.first)), np.float32)
    lower, upper = _units(layers, _BLOCK)
    for first in range(0, len(features), _BLOCK):
        scale_rows(scaling, features[first : first + _BLOCK], inputs)
        size = _padded(min(_BLOCK, len(features) - first))
        _forward(layers, inputs[:size], lower, upper, scores[first:])
    return scores[: len(features)]


@kernel
def mean_loss(scores: Array, examples: Lessons) -> float:
    """Per unit of credit. The scores are used up."""
    _, starts, credit, offset = examples
    loss = 0.0
    for number, start in enumerate(starts[:-1]):
        loss += _softmax_slopes(scores[start : starts[number + 1]], credit[start:], offset[start:])
    return float(loss / credit.sum())


@kernel
def descend(
    scaling: Scaling,
    units: tuple[int, int],
    examples: Lessons,
    lists: Array,
    per_step: int,
    rate: float,
    decay: float,
    state: Array,
) -> None:
    """Take AdamW's steps over some lists. The `state` is the weights and their two moments."""
    weights, mean, square, slope = state[0], state[1], state[2], np.zeros_like(state[0])
    layers, slopes = layers_in(weights, units), layers_in(slope, units)
    step, kept, is_new = np.float32(rate), np.float32(1 - rate * decay), not square.any()
    for first in range(0, len(lists), per_step):
        _add_gradient(scaling, layers, examples, lists[first : first + per_step], slopes)
        forgotten = np.float32(max(0.01, 1 / (1 + first // per_step)) if is_new else 0.01)
        for at in range(len(weights)):
            # The tiny terms keep an idle weight's figures from becoming slow, subnormal floats.
            mean[at] += np.float32(0.1) * (slope[at] - mean[at]) + _TINY
            square[at] += forgotten * (slope[at] * slope[at] - square[at]) + _TINY
            weights[at] = kept * weights[at] - step * mean[at] / (np.sqrt(square[at]) + _EPSILON)
            slope[at] = 0


@kernel
def layers_in(weights: Array, units: tuple[int, int]) -> Layers:
    """Views of a row of weights."""
    lower, upper = units
    second, last = len(weights) - (lower + 1) * upper, len(weights) - upper
    first = weights[:second].reshape(-1, lower)
    return Layers(first, weights[second:last].reshape(lower, upper), weights[last:])


def n_inputs(scaling: Scaling) -> int:
    return (len(scaling.gain) // ROWS_AT_ONCE + 1) * ROWS_AT_ONCE


@kernel
def _add_gradient(
    scaling: Scaling, layers: Layers, examples: Lessons, lists: Array, slopes: Layers
) -> None:
    starts, room = examples.starts, 0
    for number in lists:
        room = max(room, _padded(starts[number + 1] - starts[number]))
    inputs, scores = np.zeros((room, len(layers.first)), np.float32), np.empty(room, np.float32)
    (lower, upper), (to_lower, to_upper) = _units(layers, room), _units(layers, room)
    backwards = layers.second.T.copy()
    for number in lists:
        start, count = starts[number], starts[number + 1] - starts[number]
        size = _padded(count)
        scale_rows(scaling, examples.features[start : start + count], inputs)
        _forward(layers, inputs[:size], lower, upper, scores)
        _softmax_slopes(scores[:count], examples.credit[start:], examples.offset[start:])
        for row in range(count):
            for unit in range(len(layers.last)):
                slopes.last[unit] += scores[row] * upper[row, unit]
                to_upper[row, unit] = scores[row] * layers.last[unit] * (upper[row, unit] > 0)
        to_lower[:size] = 0
        _multiply(to_upper[:size], backwards, to_lower)
        for row in range(count):
            for unit in range(lower.shape[1]):
                to_lower[row, unit] *= lower[row, unit] > 0
        _multiply(lower[:count].T, to_upper, slopes.second)
        _multiply(inputs[:count].T, to_lower, slopes.first)


@lean_kernel
def _softmax_slopes(scores: Array, credit: Array, offset: Array) -> float:
    """Turn a list's scores into the loss's slope by each. Return the loss."""
    top, whole, worth, loss = np.float32(-np.inf), np.float32(0), np.float32(0), 0.0
    for row in range(len(scores)):
        scores[row] += offset[row]
        top = max(top, scores[row])
    for row in range(len(scores)):
        worth, loss = worth + credit[row], loss + credit[row] * (top - scores[row])
        scores[row] = np.exp(max(scores[row] - top, np.float32(-30)))
        whole += scores[row]
    for row in range(len(scores)):
        scores[row] = worth * scores[row] / whole - credit[row]
    return float(loss + worth * np.log(whole))


@lean_kernel
def _forward(layers: Layers, inputs: Array, lower: Array, upper: Array, scores: Array) -> None:
    _layer(inputs, layers.first, lower)
    _layer(lower[: len(inputs)], layers.second, upper)
    for row in range(len(inputs)):
        sums = spread(0)
        for unit in range(0, len(layers.last), LANES):
            sums = sums + load(upper, row * len(layers.last) + unit) * load(layers.last, unit)
        scores[row] = total(sums)


@inline
def _layer(below: Array, weights: Array, units: Array) -> None:
    for row in range(len(below)):
        for unit in range(units.shape[1]):
            units[row, unit] = 0
    _multiply(below, weights, units)
    for row in range(len(below)):
        for unit in range(units.shape[1]):
            units[row, unit] = max(units[row, unit], np.float32(0))


@lean_kernel
def _multiply(left: Array, right: Array, out: Array) -> None:
    """out += left @ right, in tiles of ROWS_AT_ONCE × COLUMNS_AT_ONCE that stay in registers."""
    width = out.shape[1]
    for row in range(0, len(left), ROWS_AT_ONCE):
        for column in range(0, width, COLUMNS_AT_ONCE):
            at = row * width + column
            a, b = _pair(out, at), _pair(out, at + width)
            c, d = _pair(out, at + 2 * width), _pair(out, at + 3 * width)
            for inner in range(left.shape[1]):
                pair, top = _pair(right, inner * width + column), np.uint64(row)
                a = _added(a, left[top, inner], pair)
                b = _added(b, left[top + np.uint64(1), inner], pair)
                c = _added(c, left[top + np.uint64(2), inner], pair)
                d = _added(d, left[top + np.uint64(3), inner], pair)
            _put(out, at, a)
            _put(out, at + width, b)
            _put(out, at + 2 * width, c)
            _put(out, at + 3 * width, d)


type _Pair = tuple[Any, Any]


@inline
def _pair(array: Array, at: int) -> _Pair:
    return load(array, at), load(array, at + LANES)


@inline
def _added(sums: _Pair, factor: float, pair: _Pair) -> _Pair:
    return sums[0] + spread(factor) * pair[0], sums[1] + spread(factor) * pair[1]


@inline
def _put(array: Array, at: int, pair: _Pair) -> None:
    store(array, at, pair[0])
    store(array, at + LANES, pair[1])


@inline
def _units(layers: Layers, rows: int) -> tuple[Array, Array]:
    lower, upper = layers.second.shape
    return np.zeros((rows, lower), np.float32), np.zeros((rows, upper), np.float32)


@inline
def _padded(rows: int) -> int:
    return -(-rows // ROWS_AT_ONCE) * ROWS_AT_ONCE
