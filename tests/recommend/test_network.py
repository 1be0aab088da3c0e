import numpy as np
import pytest

from recsys import Goal, RecsysError
from recsys.core.files import damage_as
from recsys.recommend.reranking import network_kernel as kernel
from recsys.recommend.reranking.candidates import Candidates
from recsys.recommend.reranking.network import NetworkRanker

PLACES = 40


def merit(features):
    """It needs a logarithm, and two features together."""
    return -0.05 * features[..., 0] + np.log(features[..., 1]) * np.sign(features[..., 2])


def lists_of(count, seed, *, thinned=False):
    """Each list's label is drawn by the softmax of `merit`."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, PLACES, 6)).astype(np.float32)
    features[..., 0], features[..., 1] = np.arange(PLACES), 1e-5 * np.exp(features[..., 1])
    features[..., 5] = 7
    utility = merit(features * [1, 1e5, 1, 1, 1, 1]) + random.gumbel(size=(count, PLACES))
    is_hit = np.arange(PLACES) == utility.argmax(axis=1)[:, None]
    chances = NetworkRanker.chances(np.arange(PLACES), np.array(1)) if thinned else 1
    kept = is_hit | (random.random(is_hit.shape) < chances)
    return Candidates(features[kept], is_hit[kept], kept.sum(axis=1), np.ones(count, int))


def learned(count, report=lambda *_: None):
    return NetworkRanker.learn(
        lists_of(count, 0, thinned=True), lists_of(200, 1), Goal(), 0, report
    )


@pytest.fixture(scope="module")
def ranker():
    return learned(6000)


def plain_scores(weights, inputs):
    first, second, last = np.split(weights.astype(float), [8 * 64, 8 * 64 + 64 * 32])
    lower = np.maximum(inputs @ first.reshape(8, 64), 0)
    return np.maximum(lower @ second.reshape(64, 32), 0) @ last


def inputs_of(ranker, features):
    inputs = np.zeros((len(features), 8), np.float32)
    kernel.scale_rows(ranker.scaling, features, inputs)
    return inputs


def test_it_learns_the_true_scores_although_late_places_are_thinned(ranker):
    features = lists_of(300, 2).features
    truth, scores = merit(features * [1, 1e5, 1, 1, 1, 1]), ranker.score(features)
    assert np.corrcoef(truth, scores)[0, 1] > 0.9
    assert np.polyfit(features[:, 0], scores, 1)[0] == pytest.approx(-0.05, abs=0.008)


def test_scores_are_those_of_plain_matrix_products_and_ignore_other_rows(ranker):
    features = lists_of(7, 3).features[:-1]
    scores = ranker.score(features)
    expected = plain_scores(ranker.weights, inputs_of(ranker, features))
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert [ranker.score(row[None])[0] for row in features] == scores.tolist()


def test_the_gradient_is_the_slope_of_the_loss(ranker):
    lists, random = lists_of(5, 4, thinned=True), np.random.default_rng(0)
    starts, inputs = np.append(0, lists.sizes.cumsum()), inputs_of(ranker, lists.features)
    credit, offset = random.random((2, len(inputs)), np.float32)

    def loss(weights):
        by_list = np.split(plain_scores(weights, inputs) + offset, starts[1:-1])
        return credit @ np.concatenate([np.log(np.exp(each).sum()) - each for each in by_list])

    state = np.stack([ranker.weights, 0 * ranker.weights, 0 * ranker.weights])
    examples = kernel.Lessons(lists.features, starts, credit, offset)
    kernel.descend(ranker.scaling, (64, 32), examples, np.arange(5), 5, 0.0, 0.0, state)
    for step in random.normal(0, 1e-8, (5, len(ranker.weights))):
        rise = loss(ranker.weights + step) - loss(ranker.weights - step)
        # After one step, Adam's mean is a tenth of the gradient.
        assert 10 * state[1] @ step == pytest.approx(rise / 2, rel=0.01)


def test_contributions_go_to_the_features_that_matter_from_one_starting_score(ranker):
    features = lists_of(20, 5).features
    parts = ranker.contributions(features)
    np.testing.assert_allclose(parts.sum(axis=1), ranker.score(features), atol=1e-5)
    assert np.ptp(parts[:, -1]) < 1e-4
    effects = abs(parts[:, :-1]).mean(axis=0)
    assert effects[:3].min() > 3 * effects[3:].max()
    assert effects[5] == 0


def test_the_number_of_threads_changes_no_weight(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("RECSYS_THREADS", threads)
        found.append(learned(300).weights.tolist())
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["gain", "low", "high", "mean", "factor", "weights"])
@pytest.mark.parametrize(
    "harm", [lambda a: a[:-1], lambda a: a * np.nan, lambda a: a.astype(float)]
)
def test_damaged_arrays_are_refused(ranker, name, harm):
    arrays = ranker.arrays()
    assert NetworkRanker.from_arrays(arrays).n_features == 6
    with pytest.raises(RecsysError, match="damaged"), damage_as("damaged"):
        NetworkRanker.from_arrays(arrays | {name: harm(arrays[name])})
