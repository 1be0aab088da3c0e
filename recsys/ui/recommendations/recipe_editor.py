"""Add, edit and remove a recipe's matrices, and set its rule."""

from collections.abc import Iterable
from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.recommend.learning import sampled
from recsys.recommend.settings import MOST_SOURCES, Blending, Recipe, Reranking
from recsys.sources.covisit.source import Covisitation
from recsys.ui.common import links, state
from recsys.ui.common.downloads import download_current
from recsys.ui.common.state import RECIPE
from recsys.ui.common.text import about, markup
from recsys.ui.common.widgets import confirm_delete, control, linked


def edit(log: EventLog) -> None:
    recipe = RECIPE.get()
    stats = stats_of(sampled(log, recipe))
    unset = dict.fromkeys(("window", "last_events", "neighbours"), "as the recipe")
    unset["age_half_life"] = f"from the log: {about(stats.age_half_life)}"
    unset["half_life"] = f"from the log: {about(stats.popularity_half_life)}"

    def grid(owner: str, names: Iterable[str]) -> None:
        for at, name in enumerate(names):
            if at % 3 == 0:
                columns = st.columns(3, gap="medium", vertical_alignment="center")
            with columns[at % 3]:
                then = _edit_matrix if name == "name" else None
                control(RECIPE, f"{owner}.{name}", unset=unset.get(name, "none"), then=then)

    names = [matrix.name for matrix in recipe.matrices]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Matrix", names, **linked("matrix", names)) if names else None
        st.button("Add a matrix", on_click=_add, disabled=len(names) == MOST_SOURCES)
        if name:
            at = names.index(name)
            st.button(
                "Make it the main one",
                f"promote {at}",
                on_click=_promote,
                args=[at],
                disabled=not at,
            )
            question = t"Remove the matrix **{name}** from the recipe?"
            confirm_delete(f"matrix {name}", question, partial(_remove, name), label="Remove it")
    if name:
        with st.container(border=True):
            first = ("name", "strength", "lists")
            grid(f"matrices.{at}", dict.fromkeys([*first, *Covisitation.model_fields]))

    st.subheader("From matrices to lists")
    control(RECIPE, "rule")
    if recipe.scorer == "sum":
        grid("blending", Blending.model_fields)
    if recipe.reranker:
        grid("reranking", Reranking.model_fields)

    st.subheader("The recipe file")
    download_current("Download recipe.toml", recipe.to_toml(), "recipe.toml")
    st.file_uploader(
        "Open a recipe file", "toml", max_upload_size=1, key="recipe file", on_change=_open
    )


def _add() -> None:
    recipe = RECIPE.get()
    taken = {matrix.name for matrix in recipe.matrices}
    name = next(name for at in range(1, MOST_SOURCES + 1) if (name := f"matrix {at}") not in taken)
    added = Covisitation(name=name, max_gap=10, normalisation="probability", strength=0.5)
    RECIPE.set(recipe.replace(matrices=(*recipe.matrices, added)))
    _edit_matrix(name)


def _edit_matrix(name: str) -> None:
    links.put(matrix=name)


def _promote(at: int) -> None:
    """By place, since the same click may have entered a new name."""
    recipe = RECIPE.get()
    main = recipe.matrices[at]
    RECIPE.set(recipe.replace(matrices=sorted(recipe.matrices, key=lambda m: m is not main)))


def _remove(name: str) -> None:
    recipe = RECIPE.get()
    RECIPE.set(recipe.replace(matrices=[m for m in recipe.matrices if m.name != name]))


def _open() -> None:
    if isinstance(upload := st.session_state["recipe file"], UploadedFile):
        try:
            state.restore_recipe(Recipe.from_toml(upload.getvalue().decode("utf-8-sig")))
        except (RecsysError, UnicodeDecodeError) as error:
            st.toast(markup(t"That recipe was not opened. {error}"), duration="long")
