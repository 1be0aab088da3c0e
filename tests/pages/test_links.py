"""Links that were made with release 0.1.0 open the same view."""

from urllib.parse import parse_qsl

import pytest

from tests.pages.widgets import labelled

MATRICES = '{"window": "2h", "matrices": [{"name": "a"}, {"name": "b", "max_gap": 3}]}'
LINKS = {
    "neighbours?recipe=otto&matrix=buy-to-buy": {
        "selectbox": {"Recipe": "otto", "Matrix": "buy-to-buy"},
    },
    "neighbours?item=1008&sort=lift&support=2": {
        "selectbox": {"Item": "Nordic coffee grinder · 1008", "Sort by": "lift"},
        "number_input": {"Minimum support": 2},
    },
    'neighbours?neighbours=Graph&sort=lift&item=1008&settings={"window": "2m"}': {
        "selectbox": {"Item": "Nordic coffee grinder · 1008"},
        "select_slider": {"Time window": 120},
    },
    "neighbours?neighbours=Session+pairs&session=17": {"selectbox": {"Session": "17"}},
    "neighbours?neighbours=Bought+together&by=count&support=7": {
        "selectbox": {"Sort by": "count"},
        "number_input": {"Minimum support": 7},
    },
    'neighbours?neighbours=Basket&basket={"1008": -2}': {
        "slider": {"p1: Nordic coffee grinder · 1008": -2},
    },
    "recommendations?session=17": {"selectbox": {"From": "Log", "Session": "17"}},
    "recommendations?recommendations=Reranker": {"segmented_control": {"View": "What it learned"}},
    f"recommendations?recommendations=Edit+the+recipe&matrix=b&settings={MATRICES}": {
        "text_input": {"Name": "b"},
        "select_slider": {"Largest gap": 3},
    },
    "recommendations?recommendations=Reasons&list=carts&from=Type+one+in&typed=1008": {
        "segmented_control": {"Predict": "carts"},
        "text_input": {"Items, oldest first": "1008"},
    },
    "experiments?experiments=Sweep&the=Factorization+machine&sweep=training.factors": {
        "selectbox": {"Parameter": "training.factors"},
    },
    'experiments?experiments=Tune&tuning={"budget": "5m"}': {"select_slider": {"Time budget": 300}},
    "experiments?experiments=Compare&of=Factorization+machines": {
        "segmented_control": {"Of": "Factorization machines"},
    },
    "export?export=Recommendations&lists=orders&as=parquet&recipe=popular": {
        "segmented_control": {"Lists for": "sessions"},
        "selectbox": {"Lists": "orders", "Format": "parquet"},
    },
    "export?export=Submission&as=csv.gz&recipe=popular": {
        "segmented_control": {"Lists for": "kaggle"},
        "selectbox": {"Format": "csv.gz"},
    },
    "export?export=Neighbour+table&recipe=otto&matrix=buy-to-buy": {
        "segmented_control": {"Lists for": "neighbours"},
        "selectbox": {"Matrix": "buy-to-buy"},
    },
    "data?data=Datasets": {"segmented_control": {"View": "Import"}},
    "overview?zone=Asia/Seoul": {"selectbox": {"Time zone": "Asia/Seoul"}},
}


@pytest.mark.parametrize("link", LINKS)
def test_an_old_link_sets_its_controls(open_page, link):
    page, query = link.split("?")
    app = open_page(page, **dict(parse_qsl(query)))
    assert not app.toast
    for kind, values in LINKS[link].items():
        assert {label: labelled(getattr(app, kind), label).value for label in values} == values
