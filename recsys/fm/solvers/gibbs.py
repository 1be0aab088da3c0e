"""Gibbs sampling with a prior per field, after Rendle (2012), "Factorization Machines with libFM".

The model is the mean of the draws. Keeping them all would make it large and slow, so the factors
are averaged within a few windows of sweeps, and the weights make up for what that loses.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from recsys.core.arrays import Floats
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.vectors import LANES
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import Parameters, aligned_zeros
from recsys.fm.rows import EncodedRows
from recsys.fm.solvers.base import Fit, Solver
from recsys.fm.solvers.gibbs_kernel import FeatureRows, FieldPriors, draw_block

SWEEPS_PER_EPOCH = 3
_BURN_IN = 15  # Sweeps, and at most a fifth of them.
_IDLE_VARIANCE = 0.001  # About the most that a factor keeps if the data has no use for it.
_WINDOWS = 4
_KEPT_DRAWS = 16  # For intervals.
_MATCHING_PASSES = 8
_FIGURED_ROWS = 20_000  # Training rows behind a point's figures.


class Gibbs(Solver):
    usual_factors = 16
    n_copies = 3 * (_WINDOWS + _KEPT_DRAWS)
    can_stop_early = False

    def __init__(self, objective: Objective, rows: EncodedRows, start: Fit) -> None:
        if not objective.can_be_sampled:
            raise RecsysError("Gibbs sampling cannot learn this task. Choose adagrad or sgd.")
        work = f"Sampling on {len(rows):,} rows"
        require_memory(28 * rows.features.size + 100 * len(rows), work, "Use adagrad.")
        last = start.draws[-1] if start.draws else start.parameters
        last = Parameters.of(last.bias[0], last.weights, last.factors[:, : start.rank])
        super().__init__(objective, rows, replace(start, parameters=last))
        self._random = np.random.default_rng([self.training.seed, int(start.epoch), 4])
        self._labels = (rows.labels / self.unit).astype(np.float32)
        self._weights = np.ones(len(rows), np.float32) if rows.weights is None else rows.weights
        by_feature = rows.to_sparse().tocsc()
        starts, places = by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.int32)
        self._columns = FeatureRows(starts, places, by_feature.data)
        self._sums = aligned_zeros(len(rows), LANES)
        self._sizes = np.diff(rows.field_bounds)
        self._field_of = np.repeat(np.arange(len(self._sizes)), self._sizes)
        self._means = np.zeros((len(self._sizes), start.rank + 1))
        # The more terms a score has, the smaller each is likely to be.
        n_terms = max(2, len(places) / len(rows))
        self._scales = np.full(self._means.shape, 1 / n_terms)
        of_factors = np.minimum(2 / n_terms / (n_terms - 1), _IDLE_VARIANCE * self._sizes)
        self._scales[:, :-1] = of_factors[:, None]
        self._mean = _MeanOfDraws(1)
        self._known = _priors_from(start.prior, self.unit) if start.prior else None

    @classmethod
    def first_spread(cls, objective: Objective, n_places: int, rank: int) -> float:
        """Factors that start too small are held there by the priors that they give."""
        of_a_pair = 0.12 if objective.is_amount else 0.22  # Log-odds vary more than a unit does.
        return float(of_a_pair / max(1, n_places * (n_places - 1) / 2) ** 0.25)

    def learn(self, epochs: range) -> Iterator[tuple[float, dict[str, float]]]:
        n_sweeps = SWEEPS_PER_EPOCH * len(epochs)
        burn_in = 0 if self.start.draws else min(_BURN_IN, n_sweeps // 5)
        figured = self.rows.sampled(_FIGURED_ROWS)
        labels, weights = self.rows.labels[figured], self._weights[figured]
        scores = self.parameters.score(self.rows)
        for sweep in range(n_sweeps):
            self._sweep(scores)
            if sweep <= burn_in:  # Until then, the mean is the latest draw alone.
                self._mean = _MeanOfDraws(n_sweeps - burn_in)
            scores = self.parameters.score(self.rows)
            watched = self.parameters.score(self.validation) if self.validation else scores[:0]
            self._mean.add(self.parameters, scores, watched)
            if (sweep + 1) % SWEEPS_PER_EPOCH == 0:
                means = self._mean.scores[figured] * (self.unit / self._mean.count)
                epoch = epochs[sweep // SWEEPS_PER_EPOCH] + 1
                yield float(epoch), self.objective.curve_figures(labels, means, weights)

    def validation_scores(self, validation: EncodedRows) -> Floats:
        return self._mean.watched * (self.unit / self._mean.count)

    def so_far(self, epoch: float) -> Fit:
        mean, noise = self._mean.parameters(), 0.0
        self._match(mean, self._mean.scores / self._mean.count)
        if self.objective.is_amount:
            errors = self._labels - self.parameters.score(self.rows)
            noise = self.unit * float(np.sqrt(np.average(errors * errors, weights=self._weights)))
        draws = tuple(draw.scaled(self.unit) for draw in self._mean.kept)
        return Fit(
            mean.scaled(self.unit), self.training, None, epoch, [], draws, noise, self.start.prior
        )

    def _sweep(self, scores: Floats) -> None:
        random, drawn = self._random, self.parameters
        errors, precisions = self.objective.as_gaussian(self._labels, scores, self._weights, random)
        whole = precisions.sum(dtype=float)
        shift = (precisions * errors).sum(dtype=float) / whole + random.normal() / np.sqrt(whole)
        drawn.bias[0] += shift
        errors -= np.float32(shift)
        priors = self._known or self._drawn_priors()
        for lane in range(0, drawn.padded_factors.shape[1], LANES):
            shape = len(drawn.weights), min(LANES, drawn.n_factors - lane) + 1
            noise, learned = random.standard_normal(shape, np.float32), drawn.arrays[1:]
            draw_block(self._columns, priors, *learned, lane, noise, errors, precisions, self._sums)

    def _drawn_priors(self) -> FieldPriors:
        """Each field's mean and precision for each factor, under a normal-gamma prior."""
        random, counts = self._random, self._sizes[:, None] + 1
        numbers = np.column_stack([self.parameters.factors, self.parameters.weights])
        starts = self.rows.field_bounds[:-1]
        sums, squares = (np.add.reduceat(n, starts, dtype=float) for n in (numbers, numbers**2))
        spreads = np.maximum(squares - 2 * sums * self._means + counts * self._means**2, 0)
        precisions = random.gamma((counts + 1) / 2, 2 / (self._scales + spreads))
        self._means = random.normal(sums / counts, 1 / np.sqrt(counts * precisions))
        return FieldPriors(self._field_of, *np.array([self._means, precisions], np.float32))

    def _match(self, mean: Parameters, scores: Floats) -> None:
        """Move the weights so that `mean` gives the training rows these scores, by least squares.

        A draw's weights and factors offset one another, and averaged factors lose their part.
        """
        errors = (scores - mean.score(self.rows)).astype(np.float32)
        shift, n_features = errors.mean(), len(mean.weights)
        errors -= shift
        moves = Parameters.of(0, np.zeros(n_features), np.zeros((n_features, 0)))
        still, ones = np.zeros((n_features, 1), np.float32), np.ones(len(errors), np.float32)
        ridge = FieldPriors(self._field_of, still, still + 1)
        for _ in range(_MATCHING_PASSES):
            draw_block(self._columns, ridge, *moves.arrays[1:], 0, still, errors, ones, self._sums)
        mean.bias[0] += shift
        mean.weights[:] += moves.weights


def _priors_from(prior: tuple[Parameters, Parameters], unit: float) -> FieldPriors:
    """One for each feature, from its numbers' means and standard deviations."""
    scaled = (each.scaled(1 / unit) for each in prior)
    means, deviations = (np.column_stack([each.factors, each.weights]) for each in scaled)
    return FieldPriors(np.arange(len(means)), means, 1 / (deviations**2 + np.float32(1e-8)))


class _MeanOfDraws:
    """Sums over the draws so far, of the `n_planned` that there are to be."""

    def __init__(self, n_planned: int) -> None:
        self.count, self.kept = 0, list[Parameters]()
        self.scores: Floats = np.zeros(1)
        self.watched: Floats = np.zeros(1)
        self._n_planned, self._bias = n_planned, 0.0
        self._weights: Floats = np.zeros(1)
        self._windows: dict[int, tuple[int, Floats]] = {}

    def add(self, draw: Parameters, scores: Floats, watched: Floats) -> None:
        window = self.count * _WINDOWS // self._n_planned
        size, factors = self._windows.get(window, (0, np.zeros(1, np.float32)))
        self._windows[window] = size + 1, factors + draw.factors
        self._bias, self._weights = self._bias + float(draw.bias[0]), self._weights + draw.weights
        self.scores, self.watched = self.scores + scores, self.watched + watched
        self.count += 1
        if not self.kept or self.count * _KEPT_DRAWS // self._n_planned > len(self.kept):
            self.kept.append(draw.copy())

    def parameters(self) -> Parameters:
        """A mean of models is a model with their factors side by side."""
        factors = [sums / np.sqrt(size * self.count) for size, sums in self._windows.values()]
        return Parameters.of(
            self._bias / self.count, self._weights / self.count, np.hstack(factors)
        )
