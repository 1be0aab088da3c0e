"""Experiments and exports take what a user would guess, and say what to pass otherwise."""

import pytest

import recsys
from recsys.experiments.comparison import differences
from recsys.experiments.tuning import recipe_space
from tests.logs import frame_of

FEW = recsys.Tuning(budget="unlimited", most_trials=3)


@pytest.fixture(scope="module")
def frame():
    return frame_of(recsys.demo_shop(1500, seed=1))


@pytest.fixture(scope="module")
def shop(frame):
    return recsys.read_log(frame)


def test_any_form_of_a_log_and_a_recipe_scores_alike(shop, frame, tmp_path):
    recipe = recsys.load_recipe("blend", window="1h")
    frame.to_parquet(path := tmp_path / "log.parquet")
    (file := tmp_path / "recipe.toml").write_text(recipe.to_toml())
    wanted = recsys.evaluate(shop, recipe)
    # The model has seen the held-out sessions, and would score higher if it were used.
    for log, given in ((frame, file), (path, recsys.fit(shop, recipe))):
        found = recsys.evaluate(log, given)
        assert found.metrics == wanted.metrics
        assert recsys.compare(found, wanted) == recsys.compare(found.hits, wanted.hits)
    tuned = recsys.tune_recipe(frame, "blend", FEW)
    assert tuned.trials == recsys.tune_recipe(shop, recsys.load_recipe(), FEW).trials


def test_the_goal_sets_the_metric_and_the_lists_length(shop):
    usual, by_mrr, longer = (
        recsys.evaluate(shop, "history", goal=recsys.Goal(**goal))  # It learns towards no goal.
        for goal in ({}, {"metric": "mrr"}, {"k": 200})
    )
    assert by_mrr.score == usual.metrics["mrr"]
    assert longer.score > usual.score + 0.05


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda log: recsys.evaluate(3), "DataFrame"),
        (lambda log: recsys.evaluate(log, 3), "Give a TOML file"),
        (lambda log: recsys.evaluate(log, holdout=0.2), "instance of Holdout"),
        (lambda log: recsys.evaluate(log, goal="mrr"), "instance of Goal"),
        (lambda log: recsys.tune_recipe(log, "blend", "2s"), "instance of Tuning"),
        (lambda log: recsys.tune_fm(log, "tutorial"), "instance of FmSettings"),
        (lambda log: recsys.compare(0.5, [0.4]), "results of evaluate"),
        (lambda log: recsys.submit("blend", log), "a fitted model"),
        (lambda log: recsys.score_submission(log, "labels.jsonl"), "path of a file"),
        (lambda log: recsys.write_table(log, "out.csv"), "DataFrame or an Arrow table"),
        (lambda log: recsys.write_table({"a": [1]}, "out.csv"), "DataFrame or an Arrow table"),
        (lambda log: recsys.write_table(frame_of(log), None), "path of a file"),
    ],
)
def test_a_wrong_type_is_told_what_to_pass(shop, call, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(recsys.RecsysError, match=advice):
        call(shop)
    assert not (tmp_path / "out.csv").exists()


def test_differences_name_sources_and_list_rules():
    first = recsys.load_recipe("ease")
    second = first.replace_at("sources.0.memory", 8).replace(
        list_rules=[{"kind": "exclude", "items": ["7"]}]
    )
    assert differences(first.model_dump(mode="json"), second.model_dump(mode="json")) == {
        "source ease.memory": (256, 8),
        "list rule 1.kind": (None, "exclude"),
        "list rule 1.items": (None, ["7"]),
    }


@pytest.mark.parametrize("hide_seen", [False, True])
@pytest.mark.parametrize(("name", "own"), [("ease", "regularisation"), ("session-knn", "nearest")])
def test_a_search_covers_the_source_and_only_what_acts(shop, name, own, hide_seen):
    recipe = recsys.load_recipe(name, hide_seen=hide_seen)
    space, sessions = recipe_space(shop, recipe), shop.session_range(0, 200)
    assert f"sources.0.{own}" in space
    for path, span in space.items():
        values = span.between or span.among
        low, high = (
            recsys.fit(shop, recipe.replace_at(path, value)).recommend(sessions).item
            for value in (values[0], values[-1])
        )
        assert (low != high).any(), path
