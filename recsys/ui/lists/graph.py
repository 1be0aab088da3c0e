"""The graph of an item, its neighbours, and theirs."""

from recsys.data.catalogue import Catalogue
from recsys.sources.neighbours import NeighbourMatrix
from recsys.ui.lists.ranked import mount, named, stay_with_item

# In percent, clockwise from the top. Each has a fifth of the width to itself, so no names overlap.
_CENTRE = 50, 50
_INNER = (50, 27), (70, 37), (70, 63), (50, 73), (30, 63), (30, 37)
_OUTER = (
    ((38, 7), (62, 7)),
    ((85, 16), (90, 35)),
    ((90, 65), (85, 84)),
    ((62, 93), (38, 93)),
    ((15, 84), (10, 65)),
    ((10, 35), (15, 16)),
)
_CROSS_LINKS = 3

INNER_RING = len(_INNER)
"""Of so many of the item's neighbours, the matrix must hold the rows."""


def neighbour_graph(matrix: NeighbourMatrix, catalogue: Catalogue, item: int) -> None:
    """Two rings around the item. A line's strength is its share of its row's largest weight."""
    inner = matrix.row(item)[0][:INNER_RING].tolist()
    spots = {item: (*_CENTRE, 0)} | {c: (*at, 1) for c, at in zip(inner, _INNER, strict=False)}
    lines = []
    for source, free in zip((item, *inner), ((), *_OUTER), strict=False):
        codes, weights = (each.tolist() for each in matrix.row(source))
        fresh = [code for code in codes if code not in spots]
        added = {code: (*at, 2) for code, at in zip(fresh, free, strict=False)}
        spots |= added
        for rank, (code, weight) in enumerate(zip(codes, weights, strict=True)):
            if code in added or (code in inner and (source == item or rank < _CROSS_LINKS)):
                share = weight / weights[0] if weight > 0 else 0  # EASE's may be negative.
                lines.append([*spots[source], *spots[code][:2], share])
    nodes = [[*named(catalogue, code), *spot] for code, spot in spots.items()]
    mount("graph", "neighbours", {"nodes": nodes, "lines": lines}, stay_with_item)
