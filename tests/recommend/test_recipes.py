import contextlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys.core.errors import RecsysError
from recsys.experiments.comparison import flattened
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.recommend.settings import Recipe
from recsys.recommend.store import FORMAT
from recsys.sources.covisit import source
from tests.logs import lists_of, log_of, news, rows_of, sessions_of


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(3000, seed=5)


def test_otto_equals_a_plain_vote(shop):
    recipe = recsys.load_recipe("otto", learn_from_test=False)
    near = {
        m.name: recsys.neighbours(shop, recipe, m.name).groupby("item").neighbour.agg(list)
        for m in recipe.matrices
    }
    counts = Counter(row[1] for row in rows_of(shop))
    popular = sorted(counts, key=lambda item: (-counts[item], int(item)))
    made = recsys.fit(shop, recipe).recommend(shop)
    clicks, orders = lists_of(made, 0), lists_of(made, 2)
    for session, events in sessions_of(rows_of(shop)).items():
        if len(events) < 20:
            own = list(dict.fromkeys(item for item, _, _ in reversed(events)))
            bought = [
                a for a in own if any(a == item and kind in (1, 2) for item, _, kind in events)
            ]
            for found, uses in (
                (clicks, {"clicks": own}),
                (orders, {"carts-orders": own, "buy-to-buy": bought}),
            ):
                votes = Counter(
                    b for m, items in uses.items() for a in items for b in near[m].get(a, [])
                )
                ranked = [*own, *(item for item, _ in votes.most_common()), *popular]
                assert found[session] == list(dict.fromkeys(ranked))[:20]


def test_blend_equals_a_plain_sum():
    log = log_of(
        [
            (0, "a", 0, 0),
            (0, "b", 1, 0),
            (1, "a", 2, 0),
            (1, "c", 3, 0),
            (2, "d", 4, 0),
            (2, "c", 5, 0),
        ]
    )
    plain = {"two_hop": 0, "trend": 0, "popularity": 0, "history_decay": 1}
    recipe = Recipe(matrices=[{"name": "m"}], blending=plain, fill=False, hide_seen=True)
    made = recsys.fit(log, recipe).recommend(log_of([(9, "d", 0, 1), (9, "a", 1, 0)])).to_frame()
    # a is a click just now (1 / 1), and d a cart one step back (6 / 2).
    assert made[made.target == "clicks"].set_index("item").score.to_dict() == {"c": 1, "b": 0.25}


def test_classic_counts_sessions_without_candidates_or_news():
    model = recsys.fit(log_of([(0, "a", 0, 0), (0, "b", 1, 0)]), "classic")
    made = model.recommend(log_of([(1, "a", 0, 0), (2, "x", 0, 0), (3, "a", 0, 0), (3, "b", 1, 0)]))
    assert (made.without_candidates, made.without_new) == (1, 2)


@pytest.mark.parametrize("change", [{"window": "1m"}, {"type_weights": {"cart": 0.5}}])
def test_controls_change_blends_lists(shop, change):
    before, after = (recsys.fit(shop, **each).recommend(shop).item for each in ({}, change))
    assert (before != after).any(axis=(0, 2)).mean() > 0.3


def test_blend_spends_no_places_on_a_baskets_own_items(shop):
    rows = {(session, item, int(session), 2) for session, item, _, _ in rows_of(shop)}
    log = log_of(sorted(rows))
    model = recsys.fit(log)
    listed = model.recommend_one(["1002", "1008", "1014"], target="orders")
    assert len(set(listed) - {"1002", "1008", "1014"}) == 20
    assert listed == model.recommend_one(["1014", "1008", "1002"], target="orders")


def test_blend_beats_the_baselines_where_items_last_and_where_they_go_stale():
    for log in (recsys.demo_shop(), news(4000)):
        ours = recsys.evaluate(log).hits
        for name in ("popular", "history", "classic"):
            theirs = recsys.evaluate(log, name).hits
            assert recsys.compare(ours, theirs).verdict == "better"


def test_only_what_a_change_touches_is_rebuilt(shop, monkeypatch):
    log, built, build = replace(shop), [], source.build_matrix
    recsys.fit(log)
    monkeypatch.setattr(source, "build_matrix", lambda *a: built.append(a[1]) or build(*a))
    recsys.fit(log, hide_seen=True, blending={"trend": 0})
    assert not built
    recsys.fit(log, type_weights={"cart": 2})
    assert [matrix.weight_by_type for matrix in built] == [True]


def test_blend_serves_a_target_with_too_few_labels():
    log = recsys.demo_shop(200)
    model = recsys.fit(log, "ranked")
    assert all("too few labels" in report.note for report in model.reranker.reports)
    assert np.array_equal(model.recommend(log).item, recsys.fit(log).recommend(log).item)


def test_blend_serves_where_the_reranker_loses(shop, monkeypatch):
    from recsys.recommend.reranking.rankers import FMRanker

    monkeypatch.setattr(FMRanker, "score", lambda self, features: features[:, 0])  # Worst first.
    quick = {"periods": 2, "candidates": 30}
    reranker = recsys.fit(shop, "fm", reranking=quick).reranker
    clicks = reranker.reports[0]
    assert "lost to it on validation" in clicks.note
    assert clicks.reranked_recall < clicks.blend_recall <= 1
    assert not reranker.rankers
    assert 0 in recsys.fit(shop, "fm", reranking=quick | {"fall_back": False}).reranker.rankers


def test_a_model_with_indices_out_of_range_is_refused(shop, tmp_path):
    recsys.fit(shop).save(tmp_path / "m")
    header, arrays = FORMAT.load(tmp_path / "m")
    arrays["source 0/neighbour"][0] = 10**6
    FORMAT.save(tmp_path / "m", header, arrays)
    with pytest.raises(RecsysError, match="damaged"):
        recsys.load_model(tmp_path / "m")


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_recipes_survive_toml(name):
    recipe = recsys.load_recipe(name)
    assert Recipe.from_toml(recipe.to_toml()) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("windw = 3", "no setting 'windw'"),
        ("window = 'soon'", "such as 90s"),
        ("[type_weights]\ncart = -1", "cart = -1"),
        ("[[matrices]]\nname='a'\n[[matrices]]\nname='a'", "name of its own"),
        ("window = ", "not valid TOML"),
        ("window = '2h'", "lists no matrices"),
    ],
)
def test_faults_in_a_recipe_are_named(text, message):
    with pytest.raises(RecsysError, match=message):
        Recipe.from_toml(text)


BLEND_LINES = recsys.load_recipe().to_toml().splitlines()
toml_values = st.sampled_from(
    [
        "nan",
        "inf",
        "-1",
        "0",
        "1",
        "2",
        "1e308",
        "1e-300",
        "true",
        '""',
        '"0s"',
        '"unlimited"',
        "[]",
        "{}",
        "[[]]",
        "1979-05-27",
        '"votes"',
        '"decay"',
        "9" * 30,
    ]
)


@settings(max_examples=400)
@given(st.dictionaries(st.integers(0, len(BLEND_LINES) - 1), toml_values | st.text(), max_size=2))
def test_a_damaged_recipe_works_or_gives_our_error(changes):
    lines = [
        f"{line.partition('=')[0]}= {changes[at]}" if at in changes else line
        for at, line in enumerate(BLEND_LINES)
    ]
    log = log_of([(s, (s * at) % 7, s * 50 + at, at % 4) for s in range(9) for at in range(5)])
    with contextlib.suppress(RecsysError):
        recipe = Recipe.from_toml("\n".join(lines))
        assert dict(flattened(recipe.model_dump(mode="json")))
        assert np.isfinite(recsys.fit(log, recipe).recommend(log).score).all()
