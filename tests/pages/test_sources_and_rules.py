"""A recipe's other sources and its list rules, on the pages."""

import json
from typing import Literal

import pandas as pd
import pytest
from pydantic import Field

import recsys
from recsys.recommend.list_rules import LIST_RULES
from recsys.recommend.list_rules.base import ListRule
from recsys.sources import SOURCES
from recsys.sources.base import ItemSource
from recsys.sources.neighbours import NeighbourMatrix
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.home import home
from tests.pages.test_recipes import dataset_of
from tests.pages.widgets import column, labelled, press, said


class Nothing(ItemSource):
    reach: float = Field(2.5, ge=0, title="Reach", description="Unbounded.")
    side: Literal["left", "right"] | None = Field(None, title="Side", description="Optional.")

    def learn(self, log, progress):
        return NeighbourMatrix.empty(log.n_items)


class FirstFew(ListRule):
    count: int = Field(1, ge=0, le=9, title="How many", description="Of the catalogue's first.")

    def excluded(self, items):
        return items.catalogue.among(items.catalogue.ids[: self.count].to_pylist())


@pytest.fixture
def editor(open_page):
    dataset = dataset_of("shop")
    return lambda **address: open_page(
        "recommendations", **{"dataset": dataset, "recommendations": "Edit the recipe"} | address
    )


def choose(app, label, option):
    assert not labelled(app.selectbox, label).select(option).run().exception
    return app


def recipe_of(app):
    link = app.session_state["link"]
    return recsys.load_recipe(link.get("recipe", "blend"), **json.loads(link.get("settings", "{}")))


def rules_view(open_page, app):
    return open_page("products", **app.session_state["link"] | {"products": "List rules"})


def test_a_newly_registered_source_and_rule_are_added_edited_and_removed(
    editor, open_page, monkeypatch
):
    monkeypatch.setitem(SOURCES, "nothing", f"{__name__}:Nothing")
    monkeypatch.setitem(LIST_RULES, "first-few", f"{__name__}:FirstFew")
    app = choose(editor(recipe="popular"), "Add a source", "nothing")
    labelled(app.number_input, "Reach").set_value(0.25).run()
    app = rules_view(open_page, choose(app, "Side", "right"))
    choose(app, "Add a list rule", "first-few")
    labelled(app.select_slider, "How many").set_value(4).run()
    assert recipe_of(app).sources == (Nothing(kind="nothing", reach=0.25, side="right"),)
    assert recipe_of(app).list_rules == (FirstFew(kind="first-few", count=4),)
    assert "(first-few) keep 4 of" in said(app.main.caption)
    app = press(editor(**press(app, "Remove").session_state["link"]), "Remove")
    assert "settings" not in app.session_state["link"]


def test_sources_wait_for_their_recipe_and_list_rules_go_along(editor, open_page):
    app = choose(choose(editor(), "Add a source", "ease"), "Add a source", "ease")
    labelled(app.select_slider, "Regularisation").set_value(20).run()
    app = choose(rules_view(open_page, app), "Add a list rule", "exclude")
    app = editor(**app.text_area[0].set_value("1001").run().session_state["link"])
    before = recipe_of(app)
    assert [(s.name, s.regularisation == 20) for s in before.sources] == [
        ("ease", False),
        ("ease 1", True),
    ]
    for other in ("classic", "session-knn"):
        choose(app, "Recipe", other)
        assert recipe_of(app) == recsys.load_recipe(other, list_rules=before.list_rules)
    assert recipe_of(choose(editor(**app.session_state["link"]), "Recipe", "blend")) == before


def test_sources_and_votes_never_meet(editor):
    app = choose(editor(recipe="classic"), "Add a source", "ease")
    assert "Only matrices can vote" in said(app.toast)
    choose(choose(app, "Rule", "sum"), "Add a source", "ease")
    assert "Only matrices can vote" in said(choose(app, "Rule", "votes").toast)
    assert (recipe_of(app).rule, len(recipe_of(app).sources)) == ("sum", 1)

    # These two share their edits, and history counts votes.
    app = choose(editor(recipe="popular"), "Add a source", "ease")
    assert "set aside" in said(choose(app, "Recipe", "history").toast)
    assert recipe_of(app) == recsys.load_recipe("history")
    assert len(recipe_of(choose(app, "Recipe", "popular")).sources) == 1


def test_only_with_no_items_is_explained_and_mended_by_pasting(editor, open_page):
    app = choose(rules_view(open_page, editor()), "Add a list rule", "only")
    assert "names no items" in said(app.main.error)
    link = dict(app.session_state["link"])
    assert "names no items" in said(
        open_page("export", export="Lists", lists_for="kaggle", **link).main.error
    )
    ids = open_dataset(link["dataset"]).log.item_ids[:3].to_pylist()
    app.text_area[0].set_value(f'{ids[0]}, {ids[1]}\r\n"a, b"\t{ids[2]}\n').run()
    assert not app.error
    assert recipe_of(app).list_rules[0].items == (ids[0], ids[1], "a, b", ids[2])
    assert app.text_area[0].value == f'{ids[0]}\n{ids[1]}\n"a, b"\n{ids[2]}'

    link = app.session_state["link"] | {"recommendations": "Session"}
    lists = open_page("recommendations", **link)
    assert set(column(lists, "What to show next")) == set(ids)
    export = open_page("export", export="Lists", lists_for="kaggle", **link)
    [file] = home().rglob("*submission.csv")
    rows = file.read_text().splitlines()[1:]
    assert {item for row in rows for item in row.split(",")[1].split()} == set(ids)
    for page in (lists, export):
        assert "List rules (only)" in said(page.main.caption)


@pytest.mark.parametrize("recipe", ["ease", "session-knn"])
def test_controls_of_matrices_are_absent_without_one(editor, recipe):
    sliders = {each.label for each in editor(recipe=recipe).sidebar.select_slider}
    assert not sliders & {"Time window", "Last events", "Chunk size"}
    assert "Cart weight" in sliders


def test_the_graph_draws_negative_weights(open_page):
    # Shoppers buy a with b or with c, so b speaks against c.
    rows = [(at, item) for at in range(40) for item in ("a", "bc"[at % 2])]
    imported = recsys.import_log(pd.DataFrame(rows, columns=["invoice", "sku"]))
    dataset = add_dataset("shop", recsys.Reading(), imported)
    settings = json.dumps({"sources": [{"kind": "ease", "regularisation": 1}]})
    address = {"recipe": "ease", "settings": settings, "products": "Neighbours", "item": "b"}
    app = open_page("products", dataset=dataset, **address)
    assert column(app, "Neighbours", "score")[-1] < -0.5
    graph = json.loads(app.get("bidi_component")[1].proto.json)
    assert [node[0] for node in graph["nodes"]] == ["b", "a", "c"]
    assert all(0 <= line[-1] <= 1 for line in graph["lines"])
