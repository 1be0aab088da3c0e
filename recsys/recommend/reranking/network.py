"""A small neural network that ranks candidates. It learns a softmax over each list."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recsys.core.arrays import Array, Floats, Ints, offsets_of
from recsys.core.files import expect_array
from recsys.core.threads import mapped_ahead
from recsys.recommend.practice import worth_of
from recsys.recommend.reranking import network_kernel as kernel
from recsys.recommend.reranking.candidates import Candidates, OnRound
from recsys.recommend.reranking.network_kernel import Layers, Lessons, Scaling
from recsys.scoring.settings import Goal

_LOWER, _UPPER = 2 * kernel.COLUMNS_AT_ONCE, kernel.COLUMNS_AT_ONCE  # units
_ROUNDS = 40
_LEARNERS = 2  # They share each round's lists, and then average what they have learned.
_LISTS_PER_STEP = 16
_LISTS_SHOWN, _EPOCHS = 60_000, (4, 10)  # Few lists are shown more often.
_LEARNING_RATE = 0.005
_DECAY = 0.1  # of the weights, per unit of learning rate, where each list is shown least often
_ROWS_FOR_SCALING, _LISTS_WATCHED = 10_000, 200
_LARGEST = 1e6


@dataclass(frozen=True)
class NetworkRanker:
    scaling: Scaling
    weights: Floats  # of all layers, in a row

    @staticmethod
    def chances(places: Ints, truths: Ints) -> Floats:
        """The first places matter most, and many labels need many others to stand out from."""
        return np.asarray(np.minimum(1, (3 + np.minimum(truths, 15)) / (1 + places) ** 0.85))

    @classmethod
    def learn(
        cls, training: Candidates, validation: Candidates, goal: Goal, seed: int, report: OnRound
    ) -> Self:
        random, scaling = np.random.default_rng(seed), _scaling(training.features)
        chances = cls.chances(training.places, training.truths[training.list_of_row])
        learned, n_lists = _examples(training, goal, -np.log(chances)), len(training.sizes)
        few = validation.every(1 + len(validation.sizes) // _LISTS_WATCHED)
        watched = _examples(few, goal, np.zeros(len(few.is_hit)))

        epochs = int(np.clip(_LISTS_SHOWN // n_lists, *_EPOCHS))
        order = np.concatenate([random.permutation(n_lists) for _ in range(epochs)])
        weights = _first_weights(scaling, random)
        state = np.stack([weights, np.zeros_like(weights), np.zeros_like(weights)])

        def continued(state: Floats, rate: float, lists: Ints) -> Floats:
            state, decay = state.copy(), _DECAY * (epochs / _EPOCHS[0]) ** 2
            kernel.descend(
                scaling, (_LOWER, _UPPER), learned, lists, _LISTS_PER_STEP, rate, decay, state
            )
            return state

        for done, lists in enumerate(np.array_split(order, _ROUNDS), 1):
            rate = _LEARNING_RATE * min(done / 3, 1 - (done - 1) / _ROUNDS)
            shares = np.array_split(lists, _LEARNERS)
            state = np.mean(list(mapped_ahead(partial(continued, state, rate), shares)), axis=0)
            ranker = cls(scaling, state[0].copy())
            loss = kernel.mean_loss(ranker.score(few.features), watched)
            report(done, _ROUNDS, "softmax loss", loss)
        return ranker

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        scaling = Scaling(*(arrays[name] for name in Scaling._fields))
        expect_array(scaling.gain, np.float32, [None], 0)
        for by_feature in scaling[1:]:
            expect_array(by_feature, np.float32, [len(scaling.gain)], -_LARGEST, _LARGEST)
        size = (kernel.n_inputs(scaling) + _UPPER) * _LOWER + _UPPER
        expect_array(arrays["weights"], np.float32, [size], -_LARGEST, _LARGEST)
        return cls(scaling, arrays["weights"])

    @property
    def n_features(self) -> int:
        return len(self.scaling.gain)

    def arrays(self) -> dict[str, Array]:
        return self.scaling._asdict() | {"weights": self.weights}

    def score(self, features: Floats) -> Floats:
        return kernel.score_rows(self.scaling, self._layers, features)

    def contributions(self, features: Floats) -> Floats:
        """DeepLIFT's rescale rule (Shrikumar et al. 2017), against the mean of each input."""
        first, second, last = self._layers
        inputs = np.zeros((len(features), len(first)), np.float32)
        kernel.scale_rows(self.scaling, features := np.ascontiguousarray(features), inputs)
        lower, usual = inputs @ first.astype(float), first[self.n_features].astype(float)
        upper = _mean_slopes(np.maximum(lower, 0) @ second, np.maximum(usual, 0) @ second) * last
        slopes = (upper @ second.T * _mean_slopes(lower, usual)) @ first.T
        parts = (slopes * inputs)[:, : self.n_features]
        return np.column_stack([parts, self.score(features) - parts.sum(axis=1)])

    @property
    def _layers(self) -> Layers:
        return kernel.layers_in(self.weights, (_LOWER, _UPPER))


def _mean_slopes(sums: Floats, usual: Floats) -> Floats:
    """Of each unit, between its `usual` sum and a row's."""
    rise, run = np.maximum(sums, 0) - np.maximum(usual, 0), sums - usual
    return np.asarray(np.divide(rise, run, out=np.zeros_like(rise), where=run != 0))


def _examples(lists: Candidates, goal: Goal, offset: Floats) -> Lessons:
    credit = lists.is_hit * np.repeat(worth_of(lists.truths, goal) / lists.truths, lists.sizes)
    per_row = (each.astype(np.float32) for each in (credit, offset))
    return Lessons(lists.features, offsets_of(lists.sizes), *per_row)


def _scaling(features: Floats) -> Scaling:
    """The logarithm sets in at a feature's lower quartile, whatever its unit."""
    sample = np.ascontiguousarray(features[:: 1 + len(features) // _ROWS_FOR_SCALING])
    sizes = (abs(column[column != 0]) for column in sample.T)
    quartiles = [np.quantile(each, 0.25) if len(each) else 1 for each in sizes]
    gain = 1 / np.maximum(np.array(quartiles, np.float32), np.float32(1e-12))
    ones = np.ones_like(gain)
    plain = Scaling(gain, -_LARGEST * ones, _LARGEST * ones, 0 * ones, ones)
    inputs = np.zeros((len(sample), len(gain) + 1), np.float32)
    kernel.scale_rows(plain, sample, inputs)
    low, high, mean, spread = (f(inputs[:, :-1], axis=0) for f in (np.min, np.max, np.mean, np.std))
    return Scaling(gain, low, high, mean, (high > low) / np.maximum(spread, np.float32(0.3)))


def _first_weights(scaling: Scaling, random: np.random.Generator) -> Floats:
    inputs = kernel.n_inputs(scaling)
    layers = (inputs * _LOWER, 0.5 / inputs), (_LOWER * _UPPER, 2 / _LOWER), (_UPPER, 0.01)
    drawn = [random.normal(0, variance**0.5, size) for size, variance in layers]
    return np.concatenate(drawn, dtype=np.float32)
