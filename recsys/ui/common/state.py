"""The dataset and the recipe that follow the user from page to page."""

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
from recsys.ui.common import links
from recsys.ui.common.text import markup
from recsys.workspace.datasets import DEMO, Dataset, open_dataset

_BUILT_IN = {name: load_recipe(name) for name in DESCRIPTIONS}


def dataset_id() -> str:
    return links.get("dataset", DEMO)


def dataset() -> Dataset:
    return open_dataset(dataset_id())


def use_dataset(new_id: str) -> None:
    """Switch dataset, and forget what was chosen in the old one."""
    if new_id != dataset_id():
        links.put(dataset=new_id, **dict.fromkeys(links.CHOSEN_IN_A_DATASET))


def built_in(name: str) -> Recipe:
    """The built-in recipe of that name, or else the default one."""
    return _BUILT_IN.get(name, _BUILT_IN["blend"])


RECIPE = links.UrlSettings("settings", lambda: built_in(links.get("recipe")))


def starting_recipe() -> Recipe:
    """What a moved control is compared with: the built-in recipe, under the user's list rules."""
    return RECIPE.default().replace(list_rules=RECIPE.get().list_rules)


def switch_recipe(name: str) -> None:
    """Start from another built-in recipe. Controls that the user moved stay where they are.

    Edits that belong to the old recipe wait in the address until the user comes back to it.
    """
    RECIPE.get()  # It resets damaged settings.
    moved, waiting = links.table(RECIPE.name), links.table("waiting")
    for part, shelf in _shelves(RECIPE.default().name).items():
        if part in moved:
            waiting[shelf] = moved.pop(part)
    shelves = {part: shelf for part, shelf in _shelves(name).items() if shelf in waiting}
    try:
        edits = {part: waiting[shelf] for part, shelf in shelves.items()}
        links.with_changes(_BUILT_IN[name], links.encoded(edits))
    except RecsysError as error:  # Sources that were added in another recipe may not suit this one.
        if shelves.pop("sources", None):
            st.toast(markup(t"Your other sources were set aside. {error}"), duration="long")
    moved |= {part: waiting.pop(shelf) for part, shelf in shelves.items()}
    links.put(recipe=name, settings=links.encoded(moved), waiting=links.encoded(waiting))


def is_idle(path: str) -> bool:
    """Whether a setting cannot act on the current recipe."""
    return not RECIPE.get().idle().keys().isdisjoint((path, path.partition(".")[0]))


def rerank_with(name: str) -> None:
    """Take on a reranking recipe. Sources that the user has edited give its candidates."""
    unedited = RECIPE.default().all_sources
    if unedited in (RECIPE.get().all_sources, _BUILT_IN[name].all_sources):
        switch_recipe(name)
    RECIPE.set(RECIPE.get().replace(rule=_BUILT_IN[name].rule))


def restore_recipe(recipe: Recipe) -> None:
    switch_recipe(built_in(recipe.name).name)
    RECIPE.set(recipe)


def _shelves(name: str) -> dict[str, str]:
    """Where a recipe's own edits wait. Recipes with equal sources share the edits of those."""
    sources = _BUILT_IN[name].all_sources
    first = next(other for other, recipe in _BUILT_IN.items() if recipe.all_sources == sources)
    owners = {"name": name, "rule": name, "matrices": first, "sources": first}
    return {part: f"{owner}.{part}" for part, owner in owners.items()}
