"""The dataset and the recipe that follow the user from page to page."""

import json
from contextlib import suppress

from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
from recsys.ui.common import links
from recsys.workspace.datasets import DEMO, Dataset, open_dataset

_BUILT_IN = {name: load_recipe(name) for name in DESCRIPTIONS}
_CHOSEN_IN_A_DATASET = ("item", "items", "report", "session", "typed", "basket", "support")


def dataset_id() -> str:
    return links.get("dataset", DEMO)


def dataset() -> Dataset:
    return open_dataset(dataset_id())


def use_dataset(new_id: str) -> None:
    """Switch dataset, and forget what was chosen in the old one."""
    if new_id != dataset_id():
        links.put(dataset=new_id, **dict.fromkeys(_CHOSEN_IN_A_DATASET))


def recipe_name() -> str:
    """The built-in recipe that the controls start from."""
    name = links.get("recipe")
    return name if name in _BUILT_IN else "blend"


RECIPE = links.UrlSettings("settings", lambda: _BUILT_IN[recipe_name()])


def switch_recipe(name: str) -> None:
    """Start from another built-in recipe. Controls that the user moved stay where they are.

    Edits that belong to the old recipe wait in the address until the user comes back to it.
    """
    RECIPE.get()
    moved = json.loads(links.get(RECIPE.name, "{}"))
    for part, shelf in _shelves(recipe_name()).items():
        links.put(**{shelf: links.encoded(moved.pop(part)) if part in moved else None})
    for part, shelf in _shelves(name).items():
        with suppress(ValueError, RecursionError):  # Nothing waits there, or the link is damaged.
            moved[part] = json.loads(links.get(shelf))
        links.put(**{shelf: None})
    links.put(recipe=name, **{RECIPE.name: links.encoded(moved) if moved else None})


def rerank_with(name: str) -> None:
    """Take on a reranking recipe. Matrices that the user has edited give its candidates."""
    is_edited = RECIPE.get().matrices != RECIPE.default().matrices
    if not is_edited or RECIPE.default().matrices == _BUILT_IN[name].matrices:
        switch_recipe(name)
    RECIPE.set(RECIPE.get().replace(rule=_BUILT_IN[name].rule))


def restore_recipe(recipe: Recipe) -> None:
    switch_recipe(recipe.name if recipe.name in _BUILT_IN else "blend")
    RECIPE.set(recipe)


def _shelves(name: str) -> dict[str, str]:
    """Where a recipe's own edits wait. Recipes with equal matrices share the edits of those."""
    matrices = _BUILT_IN[name].matrices
    first = next(other for other, recipe in _BUILT_IN.items() if recipe.matrices == matrices)
    return {"name": f"{name}.name", "rule": f"{name}.rule", "matrices": f"{first}.matrices"}
