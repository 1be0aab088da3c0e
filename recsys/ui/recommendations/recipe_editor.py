"""Edit a recipe's matrices, sources and list rules. Their fields say what is drawn."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import batched
from typing import Any
from urllib.parse import quote

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.errors import RecsysError
from recsys.core.settings import Settings
from recsys.data.stats import stats_of
from recsys.recommend.learning import sampled
from recsys.recommend.list_rules import LIST_RULES
from recsys.recommend.settings import MOST_SOURCES, Recipe
from recsys.sources import SOURCES
from recsys.sources.base import Source
from recsys.ui import sidebar
from recsys.ui.common import links, state
from recsys.ui.common.downloads import download_current
from recsys.ui.common.fields import control
from recsys.ui.common.goal import GOAL
from recsys.ui.common.state import RECIPE
from recsys.ui.common.text import about, markup, toast_errors
from recsys.ui.common.widgets import confirm_delete, held, linked
from recsys.workspace.datasets import Dataset

_KEYS = {"matrices": "matrix", "sources": "source", "list_rules": "list_rule"}
"""For each of the recipe's lists, the address's name for the entry that is open."""

_NEW_MATRIX = {"max_gap": 10, "normalisation": "probability", "strength": 0.5}
_LONGEST_LINK = 8000  # What proxies commonly accept.


def edit(dataset: Dataset, recipe: Recipe) -> None:
    sidebar.recipe_controls(dataset, goal=GOAL.get())
    stats = stats_of(sampled(dataset.log, recipe))
    unset = dict.fromkeys(("window", "last_events", "neighbours"), "as the recipe")
    unset |= dict.fromkeys(("max_gap", "time_half_life", "sharpness"), "none")
    unset["age_half_life"] = f"from the log: {about(stats.age_half_life)}"
    _entries("matrices", "Matrix", {}, unset)
    st.subheader("Other sources")
    _entries("sources", "Source", SOURCES, {})

    st.subheader("From matrices to lists")
    control(RECIPE, "rule")
    if recipe.scorer == "sum":
        _grid("blending", {"half_life": f"from the log: {about(stats.popularity_half_life)}"})
    if recipe.reranker:
        _grid("reranking", {})

    st.subheader("The recipe file")
    warn_if_too_long()
    download_current("Download recipe.toml", recipe.to_toml(), "recipe.toml")
    st.file_uploader(
        "Open a recipe file", "toml", max_upload_size=1, key="recipe file", on_change=_open
    )


def edit_list_rules() -> None:
    _entries("list_rules", "List rule", LIST_RULES, {"least": "none", "most": "none"})


def warn_if_too_long() -> None:
    if len(quote(links.get(RECIPE.name))) > _LONGEST_LINK:
        st.warning("This recipe may be too long for a link or a refresh. Download it to keep it.")


def _entries(part: str, title: str, kinds: Mapping[str, str], unset: Mapping[str, str]) -> None:
    """Choose, add, remove and edit the entries of one of the recipe's lists."""
    names, key, noun = _names(part), _KEYS[part], title.lower()
    is_full = part != "list_rules" and len(RECIPE.get().all_sources) == MOST_SOURCES
    at = names.index(links.get(key)) if links.get(key) in names else 0
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if names:
            st.selectbox(title, names, **linked(key, names))
        if kinds:
            adding = held(f"add {part}", None, partial(_add, part), kinds)
            st.selectbox(
                markup(t"Add a {noun}"),
                kinds,
                placeholder="Choose a kind",
                disabled=is_full,
                width=220,
                **adding,
            )
        else:
            st.button("Add a matrix", on_click=_add, args=[part, "matrix"], disabled=is_full)
        if not names:
            return
        if not kinds:
            st.button(
                "Make it the main one",
                f"promote {at}",
                on_click=_promote,
                args=[at],
                disabled=not at,
            )
        question = t"Remove the {noun} **{names[at]}** from the recipe?"
        remove = partial(_remove, part, names[at])
        confirm_delete(f"{key} {names[at]}", question, remove, label="Remove it", answer="Remove")
    with st.container(border=True):
        _grid(f"{part}.{at}", unset, lambda: links.put(**{key: _names(part)[at]}))


def _grid(
    owner: str, unset: Mapping[str, str], on_rename: Callable[[], None] | None = None
) -> None:
    """A widget for each field of a table. `unset` says what None means for some."""
    recipe = RECIPE.get()
    paths = [path for path, _ in recipe.walk(owner) if not isinstance(recipe.at(path), Settings)]
    paths = [path for path in paths if path != f"{owner}.kind" and not state.is_idle(path)]
    paths.sort(key=lambda path: path.removeprefix(f"{owner}.") not in Source.model_fields)
    for row in batched(paths, 3, strict=False):
        columns = st.columns(min(3, len(paths)), gap="medium", vertical_alignment="center")
        for column, path in zip(columns, row, strict=False):
            with column:
                none = unset.get(path.rpartition(".")[2], "automatic")
                then = on_rename if path == f"{owner}.name" else None
                control(RECIPE, path, unset=none, then=then)


def _names(part: str) -> list[str]:
    """An entry without a name of its own goes by its place and kind."""
    entries = enumerate(RECIPE.get().at(part), 1)
    return [getattr(entry, "name", f"{number}. {entry.kind}") for number, entry in entries]


@toast_errors()
def _add(part: str, kind: str) -> None:
    recipe, added = RECIPE.get(), dict[str, Any](kind=kind)
    if part != "list_rules":
        taken = {source.name for source in recipe.all_sources}
        names = [kind] if part == "sources" else []
        names += [f"{kind} {number}" for number in range(1, MOST_SOURCES + 2)]
        added["name"] = next(name for name in names if name not in taken)
    added |= _NEW_MATRIX if part == "matrices" else {}
    RECIPE.set(recipe.replace(**{part: (*recipe.at(part), added)}))
    links.put(**{_KEYS[part]: _names(part)[-1]})


def _promote(at: int) -> None:
    """By place, since the same click may have entered a new name."""
    matrices = list(RECIPE.get().matrices)
    RECIPE.change("matrices", [matrices.pop(at), *matrices])
    links.put(matrix=None)


def _remove(part: str, name: str) -> None:
    entries = zip(RECIPE.get().at(part), _names(part), strict=True)
    RECIPE.change(part, [entry for entry, own in entries if own != name])
    links.put(**{_KEYS[part]: None})


def _open() -> None:
    if isinstance(upload := st.session_state["recipe file"], UploadedFile):
        try:
            state.restore_recipe(Recipe.from_toml(upload.getvalue().decode("utf-8-sig")))
        except (RecsysError, UnicodeDecodeError) as error:
            st.toast(markup(t"That recipe was not opened. {error}"), duration="long")
