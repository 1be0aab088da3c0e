"""Events that share a time are a set."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys.data.overview import overview_of
from recsys.data.ties import in_tie_order
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.scoring.settings import Holdout
from recsys.scoring.split import split_log
from recsys.sources.controls import LONGEST_SESSION
from recsys.sources.covisit.matrix import build_matrix
from recsys.sources.covisit.settings import Matrix
from recsys.sources.covisit.tables import left_out
from tests.logs import lists_of, log_of, rows_of

tied_rows = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 8), st.integers(0, 3), st.integers(0, 3)),
    min_size=1,
    max_size=80,
)


def shuffled(rows, seed=0):
    return [rows[at] for at in np.random.default_rng(seed).permutation(len(rows))]


@pytest.fixture(scope="module")
def coarse():
    """The demo shop, timed to five minutes, with one basket longer than a history."""
    rows = [(s, a, t // 300 * 300, kind) for s, a, t, kind in rows_of(recsys.demo_shop(2500, 2))]
    return rows + [("0", item, rows[0][2], 2) for item in sorted({row[1] for row in rows})[:250]]


@given(tied_rows)
def test_a_part_with_other_codes_is_ordered_as_the_whole(rows):
    whole, other = in_tie_order(log_of(rows)), log_of([*shuffled(rows), (-1, -1, 0, 0)])
    assert Counter(rows_of(whole)) == Counter(rows_of(log_of(rows)))
    for at in range(whole.n_sessions):
        part = in_tie_order(with_own_items(other.session_range(at + 1, at + 2)))
        assert rows_of(part) == rows_of(whole.session_range(at, at + 1))


def test_the_hash_favours_no_item_and_follows_the_seed():
    log = log_of([(session, item, 0, 2) for session in range(4000) for item in range(4)])
    first, other = (in_tie_order(log, seed).item[::4] for seed in (0, 1))
    assert np.bincount(first) == pytest.approx([1000] * 4, rel=0.1)
    assert (first == other).mean() == pytest.approx(0.25, abs=0.03)


@settings(max_examples=40)
@given(tied_rows, st.integers(2, 12), st.sampled_from(["blend", "otto", "history", "popular"]))
def test_shuffling_changes_no_table_or_list(rows, last_events, name):
    def results(log):
        recipe = recsys.load_recipe(name, last_events=last_events)
        try:
            model = recsys.fit(log, recipe)
        except recsys.RecsysError as error:
            return str(error)
        built = model.scorer.learned.values()
        tables = [(matrix.neighbour.tolist(), matrix.weight.tolist()) for matrix in built]
        return tables, model.recommend(log).to_frame().to_dict("list")

    assert results(log_of(rows)) == results(log_of(shuffled(rows)))


@pytest.mark.parametrize("name", [name for name in DESCRIPTIONS if name != "classic"])
def test_shuffling_changes_no_model_reason_or_score(coarse, name, tmp_path):
    quick = {"periods": 3, "candidates": 30, "fall_back": False}
    recipe = recsys.load_recipe(name, last_events=5, reranking=quick)

    def results(log):
        model = recsys.fit(log, recipe)
        assert not recipe.reranker or model.reranker.rankers
        model.save(tmp_path / "model")
        lists, saved = model.recommend(log), (tmp_path / "model").read_bytes()
        scores = None if recipe.reranker else recsys.evaluate(log, recipe).summary()
        return (
            saved,
            lists.item.tobytes(),
            lists.score.tobytes(),
            recsys.explain(model, log),
            scores,
        )

    assert results(log_of(coarse)) == results(log_of(shuffled(coarse)))


def test_shuffling_changes_neither_the_hold_out_nor_the_overview(coarse):
    logs = log_of(coarse), log_of(shuffled(coarse))
    first, second = (split_log(log) for log in logs)
    assert sorted(rows_of(first.visible)) == sorted(rows_of(second.visible))
    for name, values in vars(first.labels).items():
        assert np.array_equal(values, getattr(second.labels, name))
    assert overview_of(logs[0]).recurring_steps == overview_of(logs[1]).recurring_steps


def test_a_hold_out_hides_any_line_of_a_basket_as_often():
    log = log_of([(session, item, session, 2) for session in range(4000) for item in range(4)])
    split = split_log(log, Holdout(share=0.5))
    assert np.bincount(split.labels.item) == pytest.approx([1000] * 4, rel=0.1)
    assert not split.labels.among(split.visible).any()
    assert len(split.labels) + len(split.visible) == 4 * split.visible.n_sessions


def test_the_last_events_keep_a_basket_whole_but_for_classic():
    log = log_of([(0, "early", 0, 0), *((0, item, 1, 2) for item in "abcde")])
    assert set(recsys.neighbours(log, last_events=2).item) == set("abcde")
    assert left_out(log, Matrix(last_events=2)).events_by_last == pytest.approx(1 / 6)
    assert set(recsys.neighbours(log, "classic", last_events=2).item) == set("de")
    assert lists_of(recsys.fit(log, "classic").recommend(log))["0"][:5] == list("edcba")


def test_of_a_huge_basket_a_hash_picks_the_lines():
    rows = [(0, item, 0, 2) for item in range(LONGEST_SESSION + 500)]
    first, second = (build_matrix(log_of(each), Matrix()) for each in (rows, shuffled(rows)))
    assert np.count_nonzero(np.diff(first.starts)) == LONGEST_SESSION
    assert first.starts.tolist() == second.starts.tolist()
    assert first.neighbour.tolist() == second.neighbour.tolist()
