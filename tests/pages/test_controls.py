"""A view shows the controls that act on it, and what moving one has changed."""

import pytest

import recsys
from recsys.experiments.comparison import compare
from recsys.ui.common.goal import HOLDOUT
from recsys.workspace.datasets import open_dataset
from tests.pages.test_recipes import dataset_of, slide
from tests.pages.widgets import column, labelled, listed, press, said

WEIGHTS = {"Click weight", "Cart weight", "Order weight", "Like weight"}
MAIN = {"Time window", "Chunk size", *WEIGHTS}
NEIGHBOURS = {"products": "Neighbours"}


@pytest.mark.parametrize(
    ("page", "log", "address", "wanted"),
    [
        ("home", "shop", {}, set()),
        ("products", "shop", NEIGHBOURS, MAIN),
        ("products", "shop", NEIGHBOURS | {"matrix": "next"}, {"Time window", "Chunk size"}),
        ("products", "shop", NEIGHBOURS | {"matrix": "buy-to-buy"}, {"Chunk size"}),
        ("products", "shop", NEIGHBOURS | {"sort": "lift"}, set()),
        ("products", "shop", {"products": "Bundles"}, set()),
        ("recommendations", "shop", {}, MAIN),
        ("recommendations", "shop", {"recipe": "ease"}, WEIGHTS),
        ("recommendations", "baskets", {}, {"Chunk size"}),
    ],
)
def test_only_controls_that_act_are_shown(open_page, page, log, address, wanted):
    app = open_page(page, dataset=dataset_of(log), **address)
    assert {each.label for each in app.select_slider} & MAIN == wanted


def test_neighbours_follow_the_window_but_not_the_chunk_size(open_page):
    def expected(**controls):
        table = recsys.neighbours(open_dataset("demo").log, "classic", **controls)
        return table[table["item"] == "1008"]["neighbour"].tolist()

    app = open_page("products", recipe="classic", item="1008", **NEIGHBOURS)
    assert column(app, "Neighbours") == expected()
    slide(app, "Chunk size", 1000)
    assert "in 20 chunks" in said(app.caption)
    assert "the same as at the start" in said(app.caption)
    slide(app, "Time window", 60)
    assert column(app, "Neighbours") == expected(window=60) != expected()
    assert f"{len(set(expected(window=60)) - set(expected()))} new" in said(app.caption)


def test_moves_are_set_against_the_start_also_after_a_refresh_until_a_reset(open_page):
    def expected(**controls):
        return recsys.fit(log, **controls).recommend_one([1008, 1150], ["click", "cart"])

    log, title = open_dataset("demo").log, "What to show next"
    app = open_page("recommendations", **{"from": "Type one in", "typed": "1008, 1150:cart"})
    assert column(app, title) == expected()
    assert not app.sidebar.metric[0].delta
    slide(app, "Cart weight", 2)
    slide(app, "Cart weight", 0.1)

    moved = {"type_weights": {"cart": 0.1}}
    change = compare(*(recsys.evaluate(log, holdout=HOLDOUT, **each) for each in (moved, {})))
    for shown in (app, open_page("recommendations", **app.session_state["link"])):
        assert column(shown, title) == expected(**moved)
        new = {each["id"] for each in listed(shown)[title] if each["change"] == "new"}
        assert new == set(expected(**moved)) - set(expected()) != set()
        [metric] = shown.sidebar.metric
        assert metric.delta == change.text("+")
        assert ("really" in metric.proto.delta_description) == (change.low * change.high > 0)
    assert column(press(app, "Reset"), title) == expected()
    assert not any(column(app, title, "change"))


def test_a_run_sends_no_value_that_could_undo_a_click(open_page):
    """The browser obeys a sent value even if the user has clicked since the run began."""
    app = open_page("recommendations", dataset=dataset_of("shop"), goal='{"unseen_only":true}')
    for _ in range(2):
        widgets = *app.toggle, *app.select_slider, *app.selectbox, *app.segmented_control
        assert not [each.label for each in widgets if each.proto.set_value]
        assert labelled(app.toggle, "Unseen only").proto.default
        app.run()
