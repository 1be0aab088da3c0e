from dataclasses import replace

import numpy as np
import pytest

import recsys
from recsys.core.errors import Cancelled, RecsysError
from recsys.experiments.comparison import compare, differences, interval
from recsys.experiments.settings import Tuning
from recsys.experiments.sweeps import sweep_fm, sweep_recipe
from recsys.experiments.tuning import tune_fm, tune_recipe
from recsys.fm.settings import FmSettings, Training
from recsys.scoring.metrics import Hits
from recsys.scoring.settings import Holdout
from recsys.scoring.split import split_log
from tests.logs import lists_of

FEW = Tuning(budget="unlimited", most_trials=8)


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(3000, seed=1)


def test_verdicts(shop):
    blend, again, popular = (
        recsys.evaluate(replace(shop), n).hits for n in ("blend", "blend", "popular")
    )
    assert compare(blend, again).verdict == "too close to call"
    assert compare(popular, blend).verdict == "worse"
    assert compare(blend, popular).verdict == "better"
    with pytest.raises(RecsysError, match="different sessions"):
        compare(blend, recsys.evaluate(shop, holdout=Holdout(seed=1)).hits)


def test_intervals_match_the_normal_approximation():
    random, possible = np.random.default_rng(0), np.tile([1, 0, 0], (4000, 1))
    a = random.random(4000) < 0.4
    b = np.where(random.random(4000) < 0.1, ~a, a)
    first, second = (Hits(possible * hits[:, None], possible) for hits in (a, b))
    for found, values in ((interval(first), a), (compare(first, second), 1.0 * a - b)):
        assert found.value == pytest.approx(values.mean())
        assert found.high - found.low == pytest.approx(3.92 * values.std() / 4000**0.5, rel=0.1)


def test_coverage_and_overlap(shop):
    result, split = recsys.evaluate(shop, "history"), split_log(shop)
    made = recsys.fit(split.train, "history").recommend(split.visible)
    listed = [
        item for target in range(3) for row in lists_of(made, target).values() for item in row
    ]
    top = shop.item_ids.take(np.argsort(-split.train.item_counts, kind="stable")[:20]).to_pylist()
    assert result.metrics["coverage"] == len(set(listed)) / len(set(split.train.item))
    assert result.metrics["best_sellers"] == pytest.approx(np.isin(listed, top).mean())


def test_a_sample_is_declared(shop):
    assert "sample of 50 of" in recsys.evaluate(shop, holdout=Holdout(most_sessions=50)).notes()[0]
    assert "sample" not in recsys.evaluate(shop).notes()[0]


def test_differences_name_nested_settings():
    recipe = recsys.load_recipe()
    other = recipe.replace_at("type_weights.cart", 2).replace_at("matrices.1.max_gap", 3)
    found = differences(recipe.model_dump(mode="json"), other.model_dump(mode="json"))
    assert found == {"type_weights.cart": (6, 2), "matrix next.max_gap": (5, 3)}


def test_sweeps(shop):
    recipe = recsys.load_recipe("classic")
    points = sweep_recipe(shop, recipe, "window", [10, 3600])
    assert [p["value"] for p in points] == [
        recsys.evaluate(shop, recipe, window=w).score for w in (10, 3600)
    ]
    assert all(p["low"] < p["value"] < p["high"] for p in points)
    costs = sweep_recipe(shop, recipe, "chunk_size", [100, 30_000])
    assert [set(point) for point in costs] == [{"setting", "seconds", "peak_bytes"}] * 2
    settings = FmSettings(training=Training(learning_rate=0.07, factor_penalty=0.003, epochs=5))
    linear, factored = sweep_fm(shop, settings, "training.factors", [0, 8])
    assert factored["value"] < linear["value"]


def test_tuning_mends_a_bad_recipe_without_seeing_the_later_period(shop):
    bad = recsys.load_recipe("classic", window="10s")
    tuned = tune_recipe(shop, bad, FEW)
    assert (tuned.gain.verdict, len(tuned.trials)) == ("better", 8)
    assert tuned.after == recsys.evaluate(shop, tuned.best).score

    is_later = shop.time > split_log(shop).cutoff
    scrambled = np.where(is_later, np.random.default_rng(0).permutation(shop.item), shop.item)
    blind = tune_recipe(replace(shop, item=scrambled), bad, FEW)
    assert (blind.best, blind.trials) == (tuned.best, tuned.trials)
    assert blind.after < tuned.after


def test_stop_keeps_the_best_so_far_and_a_budget_ends_the_search(shop):
    def stop(step):
        if step.point and step.point["trial"] == 3:
            raise Cancelled

    recipe = recsys.load_recipe()
    assert len(tune_recipe(shop, recipe, FEW, progress=stop).trials) == 3
    assert tune_recipe(shop, recipe, Tuning(budget=0)).best == recipe


def test_tuning_mends_a_bad_machine(shop):
    bad = FmSettings(
        training=Training(factors=1, learning_rate=0.0001, factor_penalty=0.1, epochs=5)
    )
    tuned = tune_fm(shop, bad, FEW)
    assert tuned.after < tuned.before
    assert tuned.gain.verdict == "better"
