"""Edits of a recipe, and items that were chosen, stay."""

import json

import pytest

import recsys
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.ui.common.text import Halt
from recsys.ui.recommendations import models
from recsys.workspace.home import home
from tests.pages.widgets import labelled, press

EDITOR = {"recommendations": "Edit the recipe"}


def edited(open_page, recipe):
    app = press(open_page("recommendations", recipe=recipe, **EDITOR), "Add a matrix")
    labelled(app.select_slider, "Largest gap").set_value(3).run()
    return app


def settings_of(app):
    return json.loads(app.session_state["link"].get("settings", "{}"))


@pytest.fixture
def no_reranker(monkeypatch):
    """Spares the training of the recipes that a test only passes through."""

    def halt(*arguments):
        raise Halt

    monkeypatch.setattr(models, "fitted", halt)
    monkeypatch.setattr("recsys.ui.common.score.LARGE_LOG", 0)


@pytest.mark.parametrize("recipe", ["blend", "classic", "popular"])
def test_edits_survive_a_visit_to_every_recipe_and_a_refresh(open_page, no_reranker, recipe):
    app = edited(open_page, recipe)
    labelled(app.selectbox, "Rule").select("votes").run()
    before = settings_of(app)
    for other in [name for name in DESCRIPTIONS if name != recipe]:
        labelled(app.selectbox, "Recipe").select(other).run()
        shares_matrices = (
            recsys.load_recipe(other).all_sources == recsys.load_recipe(recipe).all_sources
        )
        assert ("matrices" in settings_of(app)) == shares_matrices
    app = open_page("recommendations", **app.session_state["link"])
    assert settings_of(labelled(app.selectbox, "Recipe").select(recipe).run()) == before


@pytest.mark.parametrize("recipe", ["blend", "classic"])
def test_a_reranker_takes_the_edited_matrices(open_page, no_reranker, recipe):
    before = edited(open_page, recipe)
    app = open_page(
        "recommendations", **before.session_state["link"] | {"recommendations": "What it learned"}
    )
    link = press(app, "Rerank with a network").session_state["link"]
    now = recsys.load_recipe(link["recipe"], **settings_of(app))
    assert now.rule == "network"
    assert now.model_dump(mode="json")["matrices"] == settings_of(before)["matrices"]


def test_the_editor_stays_on_a_renamed_matrix(open_page):
    app = open_page("recommendations", matrix="together", **EDITOR)
    labelled(app.text_input, "Name").set_value("next").run()
    assert app.toast
    assert labelled(app.selectbox, "Matrix").value == "together"
    labelled(app.text_input, "Name").set_value("mine").run()
    assert labelled(app.selectbox, "Matrix").value == "mine"


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\n", b"# to do\n"])
def test_an_empty_recipe_file_is_refused(open_page, tmp_path, content):
    app = edited(open_page, "blend")
    before = settings_of(app)
    app.file_uploader[0].set_value(("recipe.toml", content, "text/plain")).run()
    assert "lists no matrices" in app.toast[0].value
    assert settings_of(app) == before
    (path := tmp_path / "recipe.toml").write_bytes(content)
    with pytest.raises(recsys.RecsysError, match=r"is empty|lists no matrices"):
        recsys.load_recipe(path)


@pytest.mark.parametrize(
    ("page", "view", "label"),
    [("export", "Report", "Products whose lists it shows"), ("products", "Neighbours", "Items")],
)
def test_chosen_items_survive_a_slider_and_live_in_the_link(open_page, page, view, label):
    app = open_page(page, closer="The matrix among chosen items", **{page: view})
    first, *kept = labelled(app.multiselect, label).value
    labelled(app.multiselect, label).unselect(first).run()
    labelled(app.select_slider, "Time window").set_value(10).run()
    for each in (app, open_page(page, **app.session_state["link"])):
        assert labelled(each.multiselect, label).value == kept


@pytest.mark.parametrize("recipe", ["popular", "history"])
def test_a_recipe_without_matrices_has_a_report(open_page, recipe):
    assert not open_page("export", export="Report", recipe=recipe).error
    [report] = home().rglob("*report.html")
    assert f"{recipe} (yours)" in report.read_text("utf-8")
