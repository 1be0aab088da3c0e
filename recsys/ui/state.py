"""The dataset and the recipe that follow the user from page to page."""

import json

from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
from recsys.ui import links
from recsys.workspace.datasets import DEMO, Dataset, open_dataset

_BUILT_IN = {name: load_recipe(name) for name in DESCRIPTIONS}


def dataset_id() -> str:
    return links.get("dataset", DEMO)


def dataset() -> Dataset:
    return open_dataset(dataset_id())


def use_dataset(new_id: str) -> None:
    """Switch dataset, and forget what was chosen in the old one."""
    if new_id != dataset_id():
        links.put(dataset=new_id, item=None, session=None, typed=None, basket=None, support=None)


def recipe_name() -> str:
    """The built-in recipe that the controls start from."""
    name = links.get("recipe")
    return name if name in _BUILT_IN else "blend"


RECIPE = links.Slot("settings", lambda: _BUILT_IN[recipe_name()])


def switch_recipe(name: str) -> None:
    """Start from another built-in recipe. Controls that the user moved stay where they are."""
    RECIPE.get()
    moved = json.loads(links.get(RECIPE.name, "{}"))
    kept = {key: value for key, value in moved.items() if key not in ("name", "rule", "matrices")}
    links.put(recipe=name, **{RECIPE.name: json.dumps(kept)})
    RECIPE.set(RECIPE.get())


def restore_recipe(recipe: Recipe) -> None:
    links.put(recipe=recipe.name if recipe.name in _BUILT_IN else None)
    RECIPE.set(recipe)
