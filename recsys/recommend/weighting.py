"""Learn a summing recipe's weights from the end of the training log."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recsys.core.arrays import Floats, Ints, frozen
from recsys.core.progress import Progress, Step
from recsys.core.threads import chunks_of, mapped_ahead
from recsys.data.assemble import with_items
from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.recommend.learning import scorer_of
from recsys.recommend.practice import Practice, as_learned, practices_of
from recsys.recommend.recipes import load_recipe
from recsys.recommend.scorers.gradient_kernel import Likelihood, add_gradients
from recsys.recommend.scorers.scorer import Batch, Scorer, new_top_items
from recsys.recommend.scorers.weights import LARGEST, LISTS, N_WEIGHTS, SOURCES, UNFITTED
from recsys.recommend.settings import MOST_SOURCES, Recipe
from recsys.scoring.settings import Goal
from recsys.sources.session_index import latest_part

_MOST_EVENTS = 1_500_000
_MOST_QUERIES, _LEAST_QUERIES = 5000, 50
_QUERIES_AT_ONCE = 1000
_PENALTY = 2.0  # on each weight's square, so that a small log stays near the settings
_DEPTH = 1.5  # Candidates per place. More of them would tune the tail at the top's expense.
_ROUNDS, _STEPS = 3, 4  # Each round draws the candidates anew.
_WORTHWHILE = 0.003  # the least gain in loss, per unit of credit, for which to go on


def weights_for(log: EventLog, recipe: Recipe, goal: Goal, progress: Progress) -> Floats:
    """They are learned once, with blend's own settings, so that a changed setting still acts."""
    if not recipe.is_fitted:
        return UNFITTED
    blend = load_recipe("blend")
    goal = as_learned(goal)
    learned = log.memo.get(("weights", goal), lambda: _learn(latest(log), blend, goal, progress))
    names, weights = [source.name for source in blend.all_sources], learned.copy()
    weights[:, SOURCES : SOURCES + MOST_SOURCES] = 0
    for at, source in enumerate(recipe.all_sources):
        if source.name in names:
            weights[:, SOURCES + at] = learned[:, SOURCES + names.index(source.name)]
    return frozen(weights)


def latest(log: EventLog) -> EventLog:
    """The sessions that the weights are learned from."""
    return latest_part(log, _MOST_EVENTS)


def _learn(log: EventLog, blend: Recipe, goal: Goal, progress: Progress) -> Floats:
    def report(at: int, _: Step | None = None) -> None:
        progress(Step("Learning blend's weights", at, len(LISTS)))

    # This copy has no items without events, which would slow each step, and leaves no memo behind.
    log = with_items(log, Catalogue(log.item_ids.filter(log.item_counts > 0)))
    weights, share = UNFITTED.copy(), float(np.clip(1500 / log.n_sessions, 0.1, 0.3))
    for at, whole in practices_of(log, share, goal).items():
        if len(whole) >= _LEAST_QUERIES:
            practice = whole.sample(_MOST_QUERIES, 0)
            recipe = blend.replace(hide_seen=goal.unseen_only)
            scorer = scorer_of(practice.train, recipe, partial(report, at))
            weights[at] = _fit(practice.limit(scorer), practice, goal, partial(report, at, None))
    return weights


@dataclass(frozen=True, eq=False)
class _Lists:
    """Some queries' candidates, and what each counts for if it is a label."""

    batch: Batch
    candidates: Ints
    credit: Floats


def _fit(scorer: Scorer, practice: Practice, goal: Goal, report: partial[None]) -> Floats:
    """The most likely weights, by Newton's steps with the gradients' outer products (BHHH)."""
    chunks = chunks_of(len(practice), _QUERIES_AT_ONCE)
    batches = [scorer.batch(practice.queries(scorer.recipe, chunk)) for chunk in chunks]
    at, size = practice.list, int(np.clip(_DEPTH * goal.k, 20, 200))
    weights = np.zeros(N_WEIGHTS + 1)  # Last is the logarithm of the sharpness.

    def weighted(weights: Floats, n_popular: int | None = None) -> Scorer:
        every, priors = UNFITTED.copy(), scorer.priors
        every[at] = weights[:-1]
        priors = replace(priors, weights=frozen(every), popular=priors.popular[:n_popular])
        (changed := replace(scorer, priors=priors)).scoring(at)  # Once, and not in each thread.
        return changed

    def lists_by(current: Scorer, part: tuple[slice, Batch]) -> _Lists:
        chunk, batch = part
        top = new_top_items(len(batch.events.offsets) - 1, size)
        current.run(batch, at, top)
        credit = practice.credit(top.item, chunk, goal)
        top.item[~credit.any(axis=1)] = -1
        return _Lists(batch, top.item, credit)

    def measured(weights: Floats, parts: list[_Lists]) -> tuple[float, Floats]:
        report()
        slopes = partial(_slopes, weighted(weights, n_popular=0), at, float(np.exp(weights[-1])))
        losses, gradients = map(np.concatenate, zip(*mapped_ahead(slopes, parts), strict=True))
        return losses.sum() + _PENALTY / 2 * weights @ weights, gradients

    for _ in range(_ROUNDS):
        draw = partial(lists_by, weighted(weights))
        parts = list(mapped_ahead(draw, list(zip(chunks, batches, strict=True))))
        least = _WORTHWHILE * sum(part.credit.sum() for part in parts)
        start, gradients = measured(weights, parts)
        loss = start
        step = _newton_step(gradients, weights)
        for _ in range(_STEPS):
            tried = np.clip(weights - step, -LARGEST, LARGEST)
            new_loss, gradients = measured(tried, parts)
            if not new_loss < loss:
                step /= 3
                continue
            weights, loss, gain = tried, new_loss, loss - new_loss
            if gain < least:
                break
            step = _newton_step(gradients, weights)
        if start - loss < 10 * least:
            break
    return weights[:-1]


def _newton_step(gradients: Floats, weights: Floats) -> Floats:
    # einsum, unlike BLAS, adds in one order whatever the number of cores.
    curvature = np.einsum("qi,qj->ij", gradients, gradients) + _PENALTY * np.eye(len(weights))
    return np.linalg.solve(curvature, gradients.sum(axis=0) + _PENALTY * weights)


def _slopes(scorer: Scorer, at: int, sharpness: float, lists: _Lists) -> tuple[Floats, Floats]:
    n_queries, size = lists.candidates.shape
    outputs = np.zeros(n_queries), np.zeros((n_queries, N_WEIGHTS + 1))
    fit = Likelihood(lists.candidates, lists.credit, sharpness, *outputs, np.empty((2, size)))
    add_gradients(*lists.batch, scorer.scoring(at), scorer.buffers(), fit)
    return outputs
