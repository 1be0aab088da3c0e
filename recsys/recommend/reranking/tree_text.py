"""Trees in LightGBM's text format. Its own parser trusts the text, and junk can abort the process.

So a file's text is read and checked here, and LightGBM is only given text that was written here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.files import expect, is_within

MOST_LEAVES = 32

_NUMERIC_DECISIONS = (0, 2, 4, 6, 8, 10)  # The lowest bit would mark a split on categories.
_LARGEST_VALUE = 1e9


class Tree(NamedTuple):
    """Per split, and the last two per leaf. A child is a later split, or ~n for leaf n."""

    split_feature: Array
    threshold: Array
    decision_type: Array
    left_child: Array
    right_child: Array
    internal_count: Array
    leaf_value: Array
    leaf_count: Array


def read_trees(text: str) -> tuple[list[Tree], int]:
    """The trees, and how many features a row has. Junk raises an error."""
    body, _ = text.split("\nend of trees\n")
    header, *blocks = (
        dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        for block in body.split("\nTree=")
    )
    n_features = int(header["max_feature_idx"]) + 1
    expect(blocks, len(blocks) == len(header["tree_sizes"].split()))
    return [_tree(block, n_features) for block in blocks], n_features


def write_trees(trees: Sequence[Tree], n_features: int) -> str:
    """As much as LightGBM needs to explain a score."""
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"]
    lines += [
        f"max_feature_idx={n_features - 1}",
        "feature_names=" + " ".join(f"Column_{at}" for at in range(n_features)),
        "feature_infos=" + " ".join(["none"] * n_features),
    ]
    for number, tree in enumerate(trees):
        lines += ["", f"Tree={number}", f"num_leaves={len(tree.leaf_value)}", "num_cat=0"]
        for name, values in tree._asdict().items():
            lines.append(f"{name}=" + " ".join(map(repr, values.tolist())))
    return "\n".join([*lines, "", "end of trees", ""])


def _tree(block: dict[str, str], n_features: int) -> Tree:
    def numbers(name: str) -> Array:
        kind = np.float64 if name in ("threshold", "leaf_value") else np.int32
        return np.array(block[name].split(), kind)

    tree, leaves = Tree(*map(numbers, Tree._fields)), int(block["num_leaves"])
    splits = np.arange(len(tree.split_feature))
    expect(leaves <= MOST_LEAVES, list(map(len, tree)) == [leaves - 1] * 6 + [leaves] * 2)
    expect(is_within(tree.split_feature, 0, n_features), np.isfinite(tree.threshold).all())
    expect(np.isin(tree.decision_type, _NUMERIC_DECISIONS).all())
    expect(is_within(tree.leaf_value, -_LARGEST_VALUE, _LARGEST_VALUE))
    if leaves > 1:
        # Every node but the root has one parent, which comes before it.
        children = np.array([tree.left_child, tree.right_child])
        expect(sorted(children.flat) == [*range(-leaves, 0), *splits[1:]])
        expect(((children < 0) | (children > splits)).all())
        expect(tree.internal_count.min() > 0, tree.leaf_count.min() >= 0)
    return tree
