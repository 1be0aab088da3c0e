"""The models that can reorder candidates: a network, LightGBM, and the factorization machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.boosting import load_lightgbm
from recsys.core.files import expect
from recsys.core.progress import Step
from recsys.core.threads import thread_count
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.fitting import fit_parameters
from recsys.recommend.practice import worth_of
from recsys.recommend.reranking.candidates import Candidates, OnRound
from recsys.recommend.reranking.forest_kernel import forest_of, score_rows
from recsys.recommend.reranking.network import NetworkRanker
from recsys.recommend.reranking.tree_text import read_trees, write_trees
from recsys.scoring.settings import Goal


class Ranker(Protocol):
    @staticmethod
    def chances(places: Ints, truths: Ints) -> Floats:
        """That it learns from a candidate which is no label, by place and by the list's labels."""

    @classmethod
    def learn(
        cls, training: Candidates, validation: Candidates, goal: Goal, seed: int, report: OnRound
    ) -> Self: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self: ...

    @property
    def n_features(self) -> int: ...

    def arrays(self) -> dict[str, Array]: ...

    def score(self, features: Floats) -> Floats:
        """Per row, from its first `n_features`: one that was saved earlier may know fewer."""

    def contributions(self, features: Floats) -> Floats:
        """Per row, what each feature adds, and last a constant. They sum to the row's score."""


def _even_chances(places: Ints, truths: Ints) -> Floats:
    return np.array(0.3)


class LightGBMRanker:
    chances = staticmethod(_even_chances)

    def __init__(self, text: str) -> None:
        self._text = text
        self._trees, self.n_features = read_trees(text)
        self._forest = forest_of(self._trees)

    @classmethod
    def learn(
        cls, training: Candidates, validation: Candidates, goal: Goal, seed: int, report: OnRound
    ) -> Self:
        # Validation is too small to stop on: its noise would end training far too soon.
        lightgbm, rounds = load_lightgbm(), min(400, round(2.2 * len(training.sizes) ** 0.5))
        parameters = {
            "objective": "rank_xendcg",
            "eval_at": [goal.k],
            "learning_rate": 0.06,
            "num_leaves": 20,
            "min_data_in_leaf": 250,
            "feature_fraction": 0.3,
            "lambda_l2": 30,
            "max_bin": 63,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": thread_count(),
            "verbose": -1,
        }
        # The objective gives a label 2^label less a random share, so 1 would barely stand out.
        learned, watched = (
            lightgbm.Dataset(
                part.features, 2 * part.is_hit, weight=_worth(part, goal), group=part.sizes
            )
            for part in (training, validation)
        )

        def after_round(state: Any) -> None:
            report(
                state.iteration + 1, rounds, f"NDCG@{goal.k}", state.evaluation_result_list[0][2]
            )

        booster = lightgbm.train(parameters, learned, rounds, [watched], callbacks=[after_round])
        return cls(booster.model_to_string())

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(arrays["text"].tobytes().decode())

    def arrays(self) -> dict[str, Array]:
        return {"text": np.frombuffer(self._text.encode(), np.uint8)}

    def score(self, features: Floats) -> Floats:
        return score_rows(self._forest, features)

    def contributions(self, features: Floats) -> Floats:
        return np.asarray(self._booster.predict(features, pred_contrib=True, num_threads=1))

    @cached_property
    def _booster(self) -> Any:
        return load_lightgbm().Booster(model_str=write_trees(self._trees, self.n_features))


@dataclass(frozen=True)
class FMRanker:
    """An FM over the features' quantile bins, one field per feature."""

    edges: Floats  # features × inner edges; unused ones are infinite
    parameters: Parameters
    chances = staticmethod(_even_chances)

    @classmethod
    def learn(
        cls, training: Candidates, validation: Candidates, goal: Goal, seed: int, report: OnRound
    ) -> Self:
        edges = _edges(training)
        settings = Training(
            epochs=20, factors=8, learning_rate=0.02, factor_penalty=0.01, patience=3, seed=seed
        )

        def progress(step: Step) -> None:
            if step.point:
                report(step.done, step.total, "log loss", float(step.point["validation_loss"]))

        # Validation keeps the share of negatives that training has, so that the losses compare.
        share = (training.is_hit.mean() ** -1 - 1) / (validation.is_hit.mean() ** -1 - 1)
        kept = validation.is_hit | (
            np.random.default_rng(seed).random(len(validation.is_hit)) < share
        )
        watched = _rows(edges, validation.features[kept], validation.is_hit[kept])
        learned = _rows(edges, training.features, training.is_hit)
        return cls(
            edges, fit_parameters(Logistic(), learned, watched, settings, progress).parameters
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        edges = arrays["edges"]
        expect(edges.shape[1:] == (_BINS - 1,), edges.dtype == np.float32)
        expect((edges[:, 1:] >= edges[:, :-1]).all())
        return cls(edges, Parameters.from_stored(arrays, len(edges) * _BINS))

    @property
    def n_features(self) -> int:
        return len(self.edges)

    def arrays(self) -> dict[str, Array]:
        return {"edges": self.edges} | self.parameters.stored()

    def score(self, features: Floats) -> Floats:
        return self.parameters.score(_rows(self.edges, features[:, : self.n_features]))

    def contributions(self, features: Floats) -> Floats:
        active = _rows(self.edges, features).features
        factors = self.parameters.factors[active]
        # Each interaction is shared equally between its two features.
        shared = 0.5 * (factors * (factors.sum(axis=1, keepdims=True) - factors)).sum(axis=2)
        bias = np.full(len(active), self.parameters.bias[0])
        return np.column_stack([self.parameters.weights[active] + shared, bias])


def _worth(examples: Candidates, goal: Goal) -> Floats:
    """Per row, what its list can earn."""
    worth = worth_of(examples.hits, goal)
    return np.repeat(worth / worth.mean(), examples.sizes)


RANKERS: dict[str, type[Ranker]] = {
    "network": NetworkRanker,
    "lightgbm": LightGBMRanker,
    "fm": FMRanker,
}
_BINS = 16


def _edges(examples: Candidates) -> Floats:
    """Quantiles over hits and others alike, so that the bins are fine where the hits are."""
    hits = examples.features[examples.is_hit][:50_000]
    others = examples.features[:: max(1, len(examples.features) // len(hits))]
    edges = np.full((hits.shape[1], _BINS - 1), np.inf, np.float32)
    for row, values in zip(edges, np.concatenate([hits, others]).T, strict=True):
        found = np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower"))
        row[: len(found)] = found
    return edges


def _rows(edges: Floats, features: Floats, labels: Array | None = None) -> EncodedRows:
    active = np.zeros(features.shape, np.int8)
    for edge in edges.T:
        active += features > edge
    indices = active + np.arange(len(edges), dtype=np.int32) * _BINS
    return EncodedRows(indices, len(edges) * _BINS, np.zeros(0, bool) if labels is None else labels)
