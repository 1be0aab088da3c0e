"""The ranked list. Its text is never read as markup, and wraps where a table would cut it."""

import math
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import streamlit as st

from recsys.data.catalogue import Catalogue
from recsys.ui.common import links


class Named(NamedTuple):
    """A click on it opens `id`, unless that is empty."""

    id: str
    name: str


class Place(NamedTuple):
    """A row of a list: one item, or several that belong together."""

    items: Sequence[Named]
    price: str = ""
    score: float | None = None  # the length of its bar
    figure: str = ""  # beside the bar
    reason: str = ""
    parts: Sequence[tuple[str, str]] = ()  # amounts and their causes, which the reason unfolds
    lead: str | None = None  # in place of the rank
    hit: str = ""  # the words for a hit, if it is one
    change: str = ""


def named(catalogue: Catalogue, code: int) -> Named:
    item_id = catalogue.ids[code].as_py()
    name = None if catalogue.names is None else catalogue.names[code].as_py()
    return Named(item_id, name or item_id)


def price_of(catalogue: Catalogue, code: int) -> str:
    if (prices := catalogue.prices) is None or math.isnan(prices[code]):
        return ""
    return format(
        prices[code], ",.2f" if (prices[:1000] % 1 > 0).any() or prices[code] % 1 else ",.0f"
    )


def places_of(
    catalogue: Catalogue,
    codes: Iterable[int],
    scores: Iterable[float] = (),
    reasons: Iterable[str] = (),
) -> list[Place]:
    """A place for each code that is not -1."""
    scores, reasons = iter(scores), iter(reasons)
    rows = [(int(code), next(scores, None), next(reasons, "")) for code in codes]
    return [
        Place([named(catalogue, code)], price_of(catalogue, code), score, reason=reason)
        for code, score, reason in rows
        if code >= 0
    ]


def with_hits(places: Iterable[Place], wanted: Container[str]) -> list[Place]:
    return [each._replace(hit="hit" * (each.items[0].id in wanted)) for each in places]


def with_changes(places: Iterable[Place], before: Sequence[str] | None) -> list[Place]:
    """Mark how far each item has moved from its place among the ids `before`.

    >>> now = [Place([Named(id_, id_)]) for id_ in "abcd"]
    >>> [place.change for place in with_changes(now, "cbax")]
    ['▲2', '', '▼2', 'new']
    """

    def change(at: int, item_id: str) -> str:
        if before is None or item_id not in before:
            return "" if before is None else "new"
        rise = before.index(item_id) - at
        return f"{'▲' if rise > 0 else '▼'}{abs(rise)}" if rise else ""

    return [each._replace(change=change(at, each.items[0].id)) for at, each in enumerate(places)]


def changes_in_words(places: Sequence[Place]) -> str:
    new = sum(each.change == "new" for each in places)
    moved = sum(bool(each.change) for each in places) - new
    if not new + moved:
        return "The list is the same as at the start."
    return f"Against the start: {new} new, {moved} moved (▲ ▼)."


def open_item(item_id: str) -> None:
    links.go("products", item=item_id, products=None)


def stay_with_item(item_id: str) -> None:
    """For a view that is itself about one item."""
    links.put(item=item_id)


def ranked_list(
    title: str,
    places: Sequence[Place],
    *,
    opens: Callable[[str], None] = open_item,
    look: Literal["rows", "cards"] = "rows",
    joint: str = "+",
    measure: str = "Score",
    height: int | None = None,
) -> None:
    """`title` names it for screen readers, and is unique on its page. It scrolls past `height`.

    `measure` says what the bars show, where they stand beside prices.
    """
    longest = max((abs(each.score or 0) for each in places), default=0) or 1
    rows = [
        each._asdict() | {"score": None if each.score is None else float(each.score / longest)}
        for each in places
    ]
    data = {"title": title, "places": rows, "look": look, "joint": joint, "height": height}
    mount("ranked", title, data | {"measure": measure}, opens)


def mount(name: str, key: str, data: dict[str, Any], opens: Callable[[str], None]) -> None:
    """Draw `data` with this folder's script and styles of that name."""
    key = f"{name} {key}".replace("_", " ")

    def picked() -> None:
        if isinstance(chosen := st.session_state[key].get("picked"), str):
            opens(chosen)

    draw = st.components.v2.component(name, js=_source(f"{name}.js"), css=_source(f"{name}.css"))
    draw(key=key, data=data, on_picked_change=picked)


@cache
def _source(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")
