"""What a reranker learns from."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.core.progress import silent
from recsys.data.ties import in_tie_order
from recsys.recommend.learning import scorer_of
from recsys.recommend.practice import session_practices
from recsys.recommend.reranking.features import candidates_for, described, feature_names, indexes_of
from recsys.recommend.scorers.scorer import queries_of


@pytest.fixture(scope="module")
def log():
    random, rows = np.random.default_rng(0), []
    for session in range(300):
        for item in random.integers(25, size=random.integers(2, 12)):
            rows.append((session, item, 1_700_000_000 + 10 * len(rows)))
    return recsys.read_log(pd.DataFrame(rows, columns=["session", "aid", "ts"]))


def sessions_of(log):
    return [each.tolist() for each in np.split(in_tie_order(log).item, log.offsets[1:-1])]


@pytest.mark.parametrize("cuts", [1, 3, 20])
def test_each_cut_of_a_session_differs_and_has_the_next_click_as_its_label(log, cuts):
    whole = dict(zip(log.session_ids.to_pylist(), sessions_of(log), strict=True))
    practice, lengths = session_practices(log, 0.1, recsys.Goal(), cuts=cuts)[0], defaultdict(list)
    ids = practice.visible.session_ids.to_pylist()
    for name, start, key in zip(ids, sessions_of(practice.visible), practice.keys, strict=True):
        assert [*start, key % 2**31] == whole[name][: len(start) + 1]
        lengths[name].append(len(start))
    assert len(lengths) == len(set(practice.owners)) == 30
    assert not set(lengths) & set(practice.train.session_ids.to_pylist())
    for name, each in lengths.items():
        assert len(each) == len(set(each)) == min(cuts, len(whole[name]) - 1)


def test_features_equal_plain_counts(log):
    train, later = log.session_range(0, 250), log.session_range(250, 300)
    scorer = scorer_of(train, recsys.load_recipe("ranked"))
    batch = scorer.batch(queries_of(later, scorer.recipe))
    found = candidates_for(scorer, batch, 0)
    blocks = described(scorer, indexes_of(train, silent), batch, 0, found)
    features = np.concatenate([rows.copy() for _, rows in blocks])
    for own, listed, rows in zip(sessions_of(later), found.item, features, strict=True):
        after, after_two = Counter(), Counter()
        for peer in sessions_of(train):
            if own[-1] in peer:
                end = len(peer) - peer[::-1].index(own[-1])
                after.update(peer[end : end + 1])
                if len(own) > 1 and peer[:end][-2:] == own[-2:]:
                    after_two.update(peer[end : end + 1])
        for item, row in zip(listed[listed >= 0], rows, strict=False):
            expected = {
                "times right after the last item": after[item],
                "times after the last two items": after_two[item],
                "is seen": item in own,
                "is the session's first item": item == own[0],
                "came after the last item before": list(pairwise(own)).count((own[-1], item)),
                "seconds spent on it": 10 * own[:-1].count(item),
                "times the last item was seen": own.count(own[-1]),
            }
            assert expected.items() <= dict(zip(feature_names(scorer), row, strict=True)).items()


def test_vectors_are_alike_for_items_that_only_others_connect():
    chains = [(f"{chain}{at}", f"{chain}{at + 1}") for chain in "ab" for at in range(3)]
    rows = [(session, item) for session, pair in enumerate(chains) for item in pair]
    log = recsys.read_log(pd.DataFrame(rows, columns=["session", "aid"]))
    index = indexes_of(log, silent).features
    far = dict(zip(log.item_ids.to_pylist(), index.vectors[index.vector_row, -1], strict=True))
    assert far["a0"] @ far["a3"] > 0.95
    assert abs(far["a0"] @ far["b0"]) < 0.5
