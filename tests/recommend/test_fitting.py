"""Blend learns its weights from the log."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.experiments.tuning import recipe_space
from recsys.recommend import weighting
from recsys.recommend.learning import scorer_of
from recsys.recommend.practice import practices_of
from recsys.recommend.scorers.scorer import new_top_items
from recsys.recommend.scorers.weights import N_WEIGHTS, NEXT_ORDER, TWO_HOPS, UNFITTED
from recsys.scoring.settings import Goal


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(4000, seed=3)


def walks(step, n_sessions=3000, length=7):
    """Synthetic clicks. `step` gives a session's next item from its earlier ones and its number."""
    random, rows = np.random.default_rng(0), []
    for session in range(n_sessions):
        items = []
        for at in range(length):
            items.append(int(step(random, items, session)))
            rows.append((session, items[-1], 1_700_000_000 + 600 * session + 20 * at))
    return recsys.read_log(pd.DataFrame(rows, columns=["session", "item", "time"]))


def news(random, items, session):
    return session // 40 + random.geometric(0.15)


def favourite_songs(random, items, session):
    return items[0] if items and random.random() < 0.5 else random.integers(400)


def playlists(random, items, session):
    return (items[-1] + 1) % 400 if items and random.random() < 0.7 else random.integers(400)


@pytest.mark.parametrize("step", [news, favourite_songs, playlists, None])
def test_no_log_scores_clearly_below_a_simpler_recipe(step, shop):
    log = walks(step) if step else shop
    for metric in ("recall", "mrr"):
        ours = recsys.evaluate(log, goal=Goal(metric=metric))
        for name in ("classic", "history", "popular"):
            other = recsys.evaluate(log, name, goal=Goal(metric=metric))
            assert recsys.compare(ours, other).high > 0, (metric, name, ours.score, other.score)


def test_it_learns_what_the_settings_miss():
    log, goal = walks(favourite_songs), Goal(metric="mrr")
    unfitted = recsys.evaluate(log, goal=goal, blending={"fitted": False})
    assert recsys.compare(recsys.evaluate(log, goal=goal), unfitted).low > 0
    weights = recsys.fit(log).learned_weights().set_index(["list", "part", "term"]).weight
    assert weights["clicks", "seen", "times seen"] > 0.5


@pytest.mark.parametrize("at", [0, 2, NEXT_ORDER])
def test_the_gradient_is_that_of_the_loss(shop, at):
    """Without a second hop, whose seeds come and go, the loss is smooth."""
    recipe, goal = recsys.load_recipe(blending={"two_hop": 0}), Goal()
    practice = practices_of(shop, 0.2, goal)[at].sample(60, 0)
    scorer = scorer_of(practice.train, recipe)
    batch = scorer.batch(practice.queries(recipe, slice(None)))
    scorer.run(batch, at, top := new_top_items(len(practice), 40))
    lists = weighting._Lists(batch, top.item, practice.credit(top.item, slice(None), goal))

    def measured(weights):
        every = UNFITTED.copy()
        every[at] = weights[:-1]
        weighted = replace(scorer, priors=replace(scorer.priors, weights=every))
        losses, gradients = weighting._slopes(weighted, at, np.exp(weights[-1]), lists)
        return losses.sum(), gradients.sum(axis=0)

    start = np.random.default_rng(at).normal(0, 0.2, N_WEIGHTS + 1)
    steps = 1e-5 * np.eye(len(start))
    slopes = np.array([measured(start + step)[0] - measured(start - step)[0] for step in steps])
    gradient = measured(start)[1]
    # The customer's term "as a neighbour" follows the sources' weights too, which is left out.
    np.testing.assert_allclose(gradient, slopes / 2e-5, atol=0.1 * abs(gradient).max())
    exact = np.arange(len(start)) > TWO_HOPS + 9
    np.testing.assert_allclose(gradient[exact], slopes[exact] / 2e-5, rtol=1e-4, atol=1e-5)
    assert np.count_nonzero(gradient) > 25


def test_it_learns_once_and_the_controls_still_act(shop, monkeypatch):
    sessions = shop.session_range(0, 300)
    model = recsys.fit(shop)
    before = model.recommend(sessions)
    monkeypatch.setattr(weighting, "_learn", None)
    for controls in (
        {"window": "1m"},
        {"type_weights": {"cart": 1}},
        *({"blending": {name: 0}} for name in ("seen_strength", "customer_strength", "trend")),
    ):
        moved = recsys.fit(shop, **controls)
        assert moved.learned_weights().equals(model.learned_weights())
        assert (moved.recommend(sessions).item != before.item).mean() > 0.02, controls


def test_each_goal_has_weights_of_its_own(shop):
    usual = recsys.fit(shop).learned_weights()
    unseen = recsys.fit(shop, goal=Goal(k=5, unseen_only=True)).learned_weights()
    assert "seen" in set(usual.part) - set(unseen.part)


def test_a_tiny_log_and_an_older_recipe_file_keep_the_settings(shop):
    assert recsys.fit(recsys.demo_shop(60)).learned_weights().empty
    older = recsys.Recipe.from_toml('[[matrices]]\nname = "next"')
    assert recsys.fit(shop, older).learned_weights().empty


def test_a_long_log_is_learned_from_its_end(shop, monkeypatch):
    monkeypatch.setattr(weighting, "_MOST_EVENTS", len(shop) // 3)
    starts, kept = (log.time[log.offsets[:-1]] for log in (shop, weighting.latest(shop)))
    assert 0.25 < len(kept) / len(starts) < 0.4
    assert np.array_equal(np.sort(kept), np.sort(starts)[-len(kept) :])


def test_a_reranker_keeps_only_the_sources_that_help(tmp_path):
    """There are no customers, so similar ones cannot help."""
    log = walks(playlists, 1500)
    model = recsys.fit(log, "ranked", reranking={"periods": 3, "candidates": 30})
    names = {model.recipe.all_sources[at].name for at in model.scorer.learned}
    assert "next" in names
    assert "similar-customers" not in names
    model.save(tmp_path / "model.npz")
    assert recsys.load_model(tmp_path / "model.npz").recommend_one([5]) == model.recommend_one([5])


def test_tuning_skips_what_cannot_act_on_the_candidates_order(shop):
    ranked = recsys.load_recipe("ranked")
    assert "blending.customer_strength" in recipe_space(shop, ranked)
    space = recipe_space(replace(shop, user=None, users=None), ranked)
    assert not [path for path in space if path.startswith(("sources", "blending.customer"))]
