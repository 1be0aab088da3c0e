"""The built-in recipes."""

from pathlib import Path
from typing import Any, Protocol

from recsys.core.errors import RecsysError
from recsys.recommend.settings import Recipe

_DAY = 86_400
_PURCHASES = ("cart", "order")
_ONCE = {"direction": "both", "once_per_session": True}
_BUY_TO_BUY = {"name": "buy-to-buy", "window": 14 * _DAY, "neighbours": 15, **_ONCE} | {
    "sources": _PURCHASES,
    "targets": _PURCHASES,
    "lists": ("carts", "orders"),
}
_NOTEBOOK = {"rule": "votes", "window": _DAY, "last_events": 30, "neighbours": 20}
_ALONE = {"window": "unlimited", "blending": {"two_hop": 0, "trend": 0, "popularity": 0}}
_BLEND = {
    "window": "unlimited",
    "blending": {"fitted": True, "customer_strength": 1},
    "matrices": [
        {
            "name": "interest",
            "direction": "both",
            "backward_weight": 0.8,
            "max_gap": 8,
            "gap_decay": 1,
            "weight_by_type": True,
            "age": "decay",
            "normalisation": "probability",
            "lists": ("carts", "orders"),
        },
        {
            "name": "next",
            "direction": "both",
            "backward_weight": 0.8,
            "max_gap": 5,
            "gap_decay": 2,
            "age": "decay",
            "normalisation": "probability",
            "lists": ("clicks",),
        },
        {"name": "together", **_ONCE, "max_gap": 5, "length_decay": 0.5}
        | {"normalisation": "cosine", "sharpness": 2, "strength": 0.1},
        _BUY_TO_BUY | {"length_decay": 0.5, "normalisation": "probability", "strength": 0.2},
    ],
}
_ADVISERS = [  # At strength 0, only a reranker hears them.
    {"kind": "session-knn", "strength": 0, "nearest": 50, "per_item": 100, "most_candidates": 100},
    {"kind": "ease", "strength": 0, "memory": 25, "most_weights": 200, "most_events": 1_000_000},
    {"kind": "similar-customers", "strength": 0},
]

_DOCUMENTS: dict[str, dict[str, Any]] = {
    "blend": _BLEND,
    "classic": _NOTEBOOK | {"fill": False, "matrices": [{"name": "classic", "ties": "first"}]},
    "otto": _NOTEBOOK
    | {
        "learn_from_test": True,
        "matrices": [
            {"name": "clicks", **_ONCE, "age": "rising", "lists": ("clicks",)},
            {"name": "carts-orders", **_ONCE, "weight_by_type": True, "neighbours": 15}
            | {"lists": ("carts", "orders")},
            _BUY_TO_BUY,
        ],
    },
    "ranked": _BLEND | {"rule": "network", "sources": _ADVISERS, "reranking": {"candidates": 75}},
    "fm": _BLEND | {"rule": "fm"},
    "ease": _ALONE | {"sources": [{"kind": "ease"}]},
    "session-knn": _ALONE | {"sources": [{"kind": "session-knn"}]},
    "history": _NOTEBOOK,
    "popular": {"window": "unlimited", "blending": {"seen_strength": 0, "half_life": "unlimited"}},
}

DESCRIPTIONS = {
    "blend": "Several matrices and the customer's history, summed with weights that it learns.",
    "classic": "The well-known Kaggle notebook: one matrix of counts, and votes.",
    "otto": "The OTTO competition's three-matrix baseline.",
    "ranked": "Blend's candidates, reranked by a network from every source. Accurate, and slower.",
    "fm": "Blend's candidates, reranked by the factorization machine.",
    "ease": "EASE, a linear model of which items share sessions. It suits baskets.",
    "session-knn": "The items of the most similar sessions, weighted as in VSTAN.",
    "history": "A baseline: the session's own items, then popular ones.",
    "popular": "A baseline: the most popular items.",
}


class Fitted(Protocol):
    """A model or an evaluation."""

    @property
    def recipe(self) -> Recipe: ...


type RecipeLike = Recipe | str | Path | Fitted


def load_recipe(recipe: RecipeLike = "blend", **controls: Any) -> Recipe:
    """A built-in recipe or a TOML file, with some controls changed.

    Args:
        recipe: A recipe, its name, its TOML file, or a model that was fitted with it.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.

    >>> load_recipe("classic", window="2h").window
    7200.0
    """
    match getattr(recipe, "recipe", recipe):
        case Recipe() as found:
            return found.with_controls(**controls)
        case str(name) if name in _DOCUMENTS:
            return Recipe(name=name, **_DOCUMENTS[name]).with_controls(**controls)
        case str() | Path() as path if Path(path).is_file():
            return Recipe.from_file(Path(path)).with_controls(**controls)
    names = ", ".join(_DOCUMENTS)
    raise RecsysError(f"There is no recipe '{recipe!s:.80}'. Give a TOML file or one of: {names}.")
