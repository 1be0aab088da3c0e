"""What every recipe promises."""

from dataclasses import replace

import numpy as np
import pytest

import recsys
from recsys.core.errors import Cancelled, RecsysError
from recsys.data.types import EVENT_TYPES, TARGETS
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.scoring.split import split_log
from recsys.sources import SOURCES
from tests.logs import lists_of, log_of, rows_of, sessions_of

QUICK = {"periods": 3, "candidates": 30, "fall_back": False}


@pytest.fixture(scope="module")
def log():
    return recsys.demo_shop(2500, seed=2)


@pytest.fixture(scope="module")
def split(log):
    return split_log(log)


@pytest.fixture(scope="module", params=[*DESCRIPTIONS, "the manual's source", "every source"])
def recipe(request, example_source):
    if request.param in DESCRIPTIONS:
        return recsys.load_recipe(request.param, reranking=QUICK)
    if request.param == "every source":
        sources = [{"kind": kind} for kind in SOURCES]
        matrices = recsys.load_recipe().matrices[:3]
        return recsys.load_recipe(
            "ranked", rule="lightgbm", reranking=QUICK, matrices=matrices, sources=sources
        )
    return recsys.Recipe.from_toml(f'[[sources]]\nkind = "{example_source}"')


@pytest.fixture(scope="module")
def model(recipe, split):
    return recsys.fit(split.train, recipe, test=split.visible)


@pytest.fixture(scope="module")
def lists(model, split):
    return model.recommend(split.visible)


def test_lists_are_distinct_ranked_and_filled(recipe, model, lists):
    for items, scores in zip(lists.item.reshape(-1, 20), lists.score.reshape(-1, 20), strict=True):
        length = (items >= 0).sum()
        assert len(set(items[:length]) - {-1}) == length == (20 if recipe.fill else length)
        assert (np.diff(scores[:length]) <= 0).all()
    assert not recipe.reranker or 0 in model.reranker.rankers


def test_chunks_and_threads_change_nothing(recipe, split, lists, monkeypatch):
    monkeypatch.setenv("RECSYS_THREADS", "1")
    other = recsys.fit(replace(split.train), recipe, test=split.visible, chunk_size=97)
    again = other.recommend(split.visible)
    assert (again.item.tobytes(), again.score.tobytes()) == (
        lists.item.tobytes(),
        lists.score.tobytes(),
    )


def test_rewriting_what_it_may_not_see_changes_nothing(recipe, log, split, model, lists, tmp_path):
    """Every event after the cut-off, but for the visible parts, gets another item and type."""
    visible, random = set(rows_of(split.visible)), np.random.default_rng(0)
    is_hidden = (log.time > split.cutoff) & [row not in visible for row in rows_of(log)]
    known = np.flatnonzero(split.train.item_counts)
    is_known = split.train.item_counts[log.item] > 0  # An unknown item would move the cuts.
    item = np.where(is_hidden & is_known, random.choice(known, len(log)), log.item)
    kind = np.where(is_hidden, random.integers(4, size=len(log)), log.type)
    other = split_log(replace(log, item=item.astype(np.int32), type=kind.astype(np.int8)))
    assert not np.array_equal(other.labels.item[:50], split.labels.item[:50])

    refitted = recsys.fit(other.train, recipe, test=other.visible)
    model.save(tmp_path / "a")
    refitted.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    again = refitted.recommend(other.visible)
    assert (again.item.tobytes(), again.score.tobytes()) == (
        lists.item.tobytes(),
        lists.score.tobytes(),
    )


def test_a_saved_model_gives_the_same_lists(model, split, lists, tmp_path):
    model.save(tmp_path / "model.npz")
    again = recsys.load_model(tmp_path / "model.npz").recommend(split.visible)
    assert again.to_frame().equals(lists.to_frame())


def test_one_session_equals_the_batch(model):
    items, types = ["1002", "new", "1008", "1002"], ["click", "click", "cart", "order"]
    rows = [
        (0, i, 30 * at, EVENT_TYPES.index(t))
        for at, (i, t) in enumerate(zip(items, types, strict=True))
    ]
    batch = model.recommend(log_of(rows), exclude=["new"])
    for at, target in enumerate(TARGETS):
        assert model.recommend_one(items, types, target) == lists_of(batch, at)["0"]
    with pytest.raises(RecsysError, match="not one of"):
        model.recommend_one(items, target="likes")


@pytest.mark.parametrize("target", TARGETS)
def test_reasons_sum_to_the_score(model, split, lists, target):
    for at in [*range(8), int(split.visible.lengths.argmax())]:
        session = split.visible.session_range(at, at + 1)
        explained = recsys.explain(model, session, target)
        own = {item for _, item, _, _ in rows_of(session)}
        assert [each.item for each in explained] == lists_of(lists, TARGETS.index(target))[
            session.session_ids[0].as_py()
        ]
        for each in explained:
            assert sum(r.amount for r in each.reasons) == pytest.approx(
                each.score, rel=1e-4, abs=1e-6 if model.reranker else 1e-12
            )
            assert each.origin.kind != "seen" or each.item in own


def test_reasons_in_bulk_are_the_largest_that_explain_gives(model, split, lists):
    made = model.recommend(split.visible, reasons=True)
    table = made.to_frame()
    assert table.drop(columns="reason").equals(lists.to_frame())
    bulk = table.groupby(["session", "target"]).reason.agg(list)
    for at in [*range(0, len(lists), 40), int(split.visible.lengths.argmax())]:
        session, target = split.visible.session_range(at, at + 1), TARGETS[at % 3]
        explained = recsys.explain(model, session, target)
        origins = [str(each.origin) for each in explained]
        assert origins == bulk.get((session.session_ids[0].as_py(), target), [])
        for each in [] if model.reranker else explained:
            assert each.origin == max(each.reasons, key=lambda reason: reason.amount)
    one = model.recommend_one(["1002", "1008"], reasons=True)
    explained = recsys.explain(model, ["1002", "1008"])
    assert one == [(each.item, each.score, str(each.origin)) for each in explained]


@pytest.mark.parametrize("k", [1, 7, 150, 2000])
def test_lists_have_any_length(recipe, model, split, lists, k):
    made = model.recommend(split.visible.session_range(0, 20), k)
    for items in made.item.reshape(-1, k):
        assert len(set(items) - {-1}) == (items >= 0).sum()
        assert not recipe.fill or (items >= 0).sum() >= min(k, 400)
    if k <= 20 or not recipe.reranker:  # A reranker takes more candidates for a long list.
        assert np.array_equal(made.item[:, :, :20], lists.item[:, :20, :k])


@pytest.mark.parametrize("seed", range(3))
def test_list_rules_hold_in_every_way_to_a_list(recipe, model, split, seed, tmp_path):
    random = np.random.default_rng(seed)
    ids = split.train.item_ids.filter(split.train.item_counts > 0).to_pylist()
    session = random.choice(ids, 3).tolist()
    exclude = [session[0], *model.recommend_one(session, k=3)]
    only = [*exclude, *random.choice(ids, (15, 60, 400)[seed], replace=False)]
    allowed, rules = set(only) - set(exclude), {"exclude": exclude, "items": only}

    listed = model.recommend_one(session, **rules)
    assert set(listed) <= allowed
    assert not recipe.fill or len(listed) >= min(20, len(allowed - set(session)))
    log = log_of([(0, item, 30 * at, 0) for at, item in enumerate(session)])
    assert model.recommend(log, **rules).to_dict() == {"0": listed}
    assert [each.item for each in recsys.explain(model, session, **rules)] == listed
    assert set(model.similar_items(session, **rules).to_frame().neighbour) <= allowed
    model.with_rules(**rules).save(tmp_path / "model.npz")
    assert recsys.load_model(tmp_path / "model.npz").recommend_one(session) == listed


def test_list_rules_do_not_change_what_is_learned(recipe, model, split, lists):
    top = next(iter(lists.to_dict().values()))[:3]
    text = recipe.replace(list_rules=[{"kind": "exclude", "items": top}]).to_toml()
    ruled = recsys.fit(split.train, recsys.Recipe.from_toml(text), test=split.visible)
    expected = model.recommend(split.visible, exclude=top).to_frame()
    assert ruled.recommend(split.visible).to_frame().equals(expected)
    assert not set(top) & set(expected.item)


def test_seen_items_can_be_hidden(recipe, split):
    made = recsys.fit(split.train, recipe, hide_seen=True).recommend(split.visible)
    sessions = sessions_of(rows_of(split.visible))
    for target in range(3):
        for session, listed in lists_of(made, target).items():
            assert not set(listed) & {event[0] for event in sessions[session]}
    assert (made.item >= 0).mean() > 0.5


def test_test_events_are_learned_only_when_asked(recipe):
    train, test = log_of([(0, "a", 0, 0), (0, "b", 1, 0)]), log_of([(1, "a", 5, 0), (1, "z", 6, 0)])
    for learns in (True, False):
        model = recsys.fit(train, recipe, test=test, learn_from_test=learns)
        assert ("z" in model.recommend_one(["a"])) == learns
    assert recipe.learn_from_test == (recipe.name == "otto")


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 1, 0, 0)],
        [(s, s, s, 2) for s in range(30)],
        [(0, at % 700, at, at % 4) for at in range(3000)],
        [(s, item, 0, 3) for s in range(30) for item in (1, s)],
    ],
    ids=["one event", "no pairs", "one long session", "likes at one instant"],
)
def test_degenerate_logs_work(recipe, rows):
    log = log_of(rows)
    for weights in ({}, {"click": 0, "order": 0, "like": 0}):
        made = recsys.fit(log, recipe, type_weights=weights).recommend(log)
        assert np.isfinite(made.score).all()
        assert made.item.shape == (3, log.n_sessions, 20)
        assert made.item.max() < log.n_items


def test_it_can_be_cancelled(model, split):
    def stop(step):
        raise Cancelled

    with pytest.raises(Cancelled):
        model.recommend(split.visible, progress=stop)
