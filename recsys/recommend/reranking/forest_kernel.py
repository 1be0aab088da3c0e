"""Score rows with small trees, a block of rows at a time, and with no branch on the data.

Each row starts with a bit for every leaf of a tree. A split that sends it right clears the leaves
on the left, and the lowest bit that remains is the row's leaf. LightGBM's own way is to walk each
row down each tree, which would take most of a large submission's time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from recsys.core.arrays import Array
from recsys.core.compiled import kernel
from recsys.recommend.reranking.tree_text import MOST_LEAVES, Tree

_BLOCK = 128
_EVERY_LEAF = np.uint32(2**MOST_LEAVES - 1)


class Forest(NamedTuple):
    """trees × splits, and for `value` trees × leaves."""

    n_splits: Array
    feature: Array
    threshold: Array
    kept_if_above: Array
    value: Array


def forest_of(trees: Sequence[Tree]) -> Forest:
    shape = (len(trees), MOST_LEAVES)
    kinds = (np.uint32, np.float32, np.uint32, np.float64)
    forest = Forest(np.zeros(len(trees), np.int64), *(np.zeros(shape, kind) for kind in kinds))

    def add(number: int, node: int, first: int) -> int:
        """Number a node's leaves from `first`. Return the next number."""
        tree = trees[number]
        if node < 0:
            forest.value[number, first] = tree.leaf_value[~node]
            return first + 1
        middle = add(number, tree.left_child[node], first)
        at, rounded = (number, forest.n_splits[number]), np.float32(tree.threshold[node])
        forest.n_splits[number] += 1
        forest.feature[at] = tree.split_feature[node]
        is_high = float(rounded) > tree.threshold[node]
        forest.threshold[at] = np.nextafter(rounded, np.float32(-np.inf)) if is_high else rounded
        forest.kept_if_above[at] = int(_EVERY_LEAF) ^ (1 << middle) - (1 << first)
        return add(number, tree.right_child[node], middle)

    for number, tree in enumerate(trees):
        add(number, 0 if len(tree.split_feature) else ~0, 0)
    return forest


@kernel
def score_rows(forest: Forest, features: Array) -> Array:
    n_splits, feature, threshold, kept_if_above, value = forest
    scores, leaves = np.zeros(len(features) + _BLOCK), np.empty(_BLOCK, np.uint32)
    columns = np.zeros((features.shape[1], _BLOCK), np.float32)
    for first in range(0, len(features), _BLOCK):
        for row in range(min(_BLOCK, len(features) - first)):
            for column in range(len(columns)):
                columns[column, row] = features[first + row, column]
        for tree in range(len(n_splits)):
            leaves[:] = _EVERY_LEAF
            for split in range(n_splits[tree]):
                column, limit = feature[tree, split], threshold[tree, split]
                kept = kept_if_above[tree, split]
                for row in range(_BLOCK):
                    leaves[row] &= kept if columns[column, row] > limit else _EVERY_LEAF
            for row in range(_BLOCK):
                scores[np.uint64(first + row)] += value[tree, trailing_zeros(leaves[row])]
    return scores[: len(features)]
