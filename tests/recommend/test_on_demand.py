"""Rows that are built on demand give what whole matrices give, to the last bit."""

from dataclasses import replace

import numpy as np
import pytest

import recsys
from recsys.core import memo
from recsys.recommend.learning import learning_log, matrix_of, rows_of, sharing_memory
from recsys.recommend.scorers.shortfalls import NothingToCount
from recsys.sources.covisit import source
from tests.otto_shaped import otto_shaped

CONTROLS = [{}, {"window": "10m", "last_events": 8, "neighbours": 5}]


@pytest.fixture(scope="module")
def sparse():
    """Most items are rare, so that lists take one hop or two."""
    return otto_shaped(60_000, 20_000, seed=4)


@pytest.fixture
def built(monkeypatch):
    """The number of rows in each build."""
    counts, build = [], source.build_matrix

    def counted(log, *arguments, items=None):
        counts.append(log.n_items if items is None else len(items))
        return build(log, *arguments, items=items)

    monkeypatch.setattr(source, "build_matrix", counted)
    return counts


def assert_same(first, second):
    np.testing.assert_array_equal(first.item, second.item)
    np.testing.assert_array_equal(first.score, second.score)
    assert first.without_candidates == second.without_candidates


@pytest.mark.parametrize("controls", CONTROLS)
@pytest.mark.parametrize("recipe", ["blend", "classic", "otto"])
def test_sessions_get_the_same_lists_from_a_part_of_the_rows(sparse, built, recipe, controls):
    test = sparse.session_range(0, 150).keep_first(np.resize([1, 1, 2], 150))
    whole, log = recsys.fit(replace(sparse), recipe, **controls), replace(sparse)
    model = recsys.fit(log, recipe, on_demand=True, **controls)
    built.clear()
    lists, expected = (each.recommend(test, reasons=True) for each in (model, whole))
    assert_same(lists, expected)
    assert lists.to_frame().equals(expected.to_frame())
    assert 0 < sum(built) < log.n_items


def test_one_session_after_another_adds_only_the_missing_rows(sparse, built):
    whole, model = recsys.fit(replace(sparse)), recsys.fit(replace(sparse), on_demand=True)
    sessions = [[str(item)] * (1 + item % 2) for item in sparse.item[:4000:100]]
    for session in sessions:
        assert recsys.explain(model, session, "carts") == recsys.explain(whole, session, "carts")
    sessions[0].append("unknown")
    assert model.recommend_one(sessions[0]) == whole.recommend_one(sessions[0])
    built.clear()
    model.recommend_one(sessions[0])
    assert not built


def test_customers_get_the_same_lists():
    log = recsys.demo_shop()
    whole, model = (recsys.fit(replace(log), on_demand=lazily) for lazily in (False, True))
    for at, user in enumerate(log.users.ids.to_pylist()[:12]):
        kind, seen = ("next", "again", "new")[at % 3], [log.item_ids[7 * at].as_py()]
        assert_same(*(each.recommend_for_users(user, kind=kind) for each in (model, whole)))
        ours, expected = (m.recommend_one(seen, user=user, scores=True) for m in (model, whole))
        assert ours == expected


def test_many_sessions_and_a_saved_model_get_whole_matrices(sparse, tmp_path):
    expected = recsys.fit(replace(sparse), "otto").recommend(sparse)
    assert_same(recsys.fit(replace(sparse), "otto", on_demand=True).recommend(sparse), expected)
    recsys.fit(replace(sparse), "otto", on_demand=True).save(tmp_path / "model.npz")
    assert_same(recsys.load_model(tmp_path / "model.npz").recommend(sparse), expected)


def test_a_sampled_score_builds_a_part_of_the_rows(sparse, built):
    log, holdout = replace(sparse), recsys.Holdout(most_sessions=100)
    recsys.evaluate(log, holdout=holdout)
    built.clear()
    score = recsys.evaluate(log, holdout=holdout, window="1h").score
    assert 0 < max(built) < log.n_items / 4
    split = recsys.hold_out(replace(log), holdout)
    lists = recsys.fit(split.train, window="1h").recommend(split.visible)
    assert score == recsys.evaluate_lists(log, lists, holdout=holdout).score


def test_a_cache_without_room_for_the_index_gets_the_whole_matrix(sparse, built, monkeypatch):
    monkeypatch.setattr(memo, "cache_budget", lambda: 100_000)
    recipe, log = recsys.load_recipe("classic"), replace(sparse)
    item = log.item_counts.argmax()
    assert len(rows_of(log, recipe, [item]).row(item)[0]) == 20
    assert built == [log.n_items]


def test_settings_that_count_nothing_are_refused_all_the_same(sparse):
    with pytest.raises(NothingToCount, match="time window"):
        recsys.fit(replace(sparse), "classic", window=0.0001, on_demand=True)
    with pytest.raises(NothingToCount, match="time window"):
        rows_of(replace(sparse), recsys.load_recipe("classic", window=0.0001), sparse.item[:1])


def test_an_item_without_neighbours_does_not_cost_the_whole_matrix(sparse, built):
    log, recipe = replace(sparse), recsys.load_recipe("classic")
    unseen = np.flatnonzero(log.item_counts == 0)[:1]
    assert not len(rows_of(log, recipe, unseen).row(unseen[0])[0])
    assert sum(built) < log.n_items / 100
    assert len(matrix_of(log, recipe).neighbour)


@pytest.mark.parametrize("recipe", ["otto", "blend"])
def test_learning_from_test_events_holds_the_log_once(sparse, recipe):
    """The test sessions have items that training lacks."""
    train, test = (
        recsys.read_log(sparse.session_range(*span).to_frame())
        for span in ((0, 3000), (3000, 3400))
    )
    recipe = recsys.load_recipe(recipe, learn_from_test=True)
    shared = sharing_memory(train, recipe, test)
    assert np.shares_memory(shared.time, learning_log(shared, recipe, test).time)
    assert_same(*(recsys.fit(log, recipe, test=test).recommend(test) for log in (shared, train)))
    by_pandas = recsys.read_log(sparse.session_range(0, 3400).to_frame())
    assert learning_log(shared, recipe, test).to_frame().equals(by_pandas.to_frame())
    assert sharing_memory(test, recipe, train) is test
