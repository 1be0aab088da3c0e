"""Labelled candidates for a reranker, from periods at the end of the training log."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.progress import Progress, Step
from recsys.core.threads import chunks_of, in_threads
from recsys.data.log import EventLog
from recsys.recommend.learning import learning_log, scorer_of
from recsys.recommend.practice import Practice, practices_of
from recsys.recommend.reranking.candidates import Candidates, require_room
from recsys.recommend.reranking.features import (
    MOST_DESCRIBED_AT_ONCE,
    candidates_of,
    feature_names,
    indexes_of,
)
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.weights import NEXT_ORDER
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal

_PERIOD_SHARE = 0.1
_MOST_CUTS = 3  # A small log's sessions are cut at several places, for more labels.
_MOST_EVENTS = 15_000_000  # No further period is begun once the matrices have counted so many.
_VALIDATION_SHARE = 0.15
_NEGATIVES_KEPT = 0.3


@dataclass
class TrainingSet:
    """What one list has gathered so far."""

    training: list[Candidates] = field(default_factory=list)
    validation: list[Candidates] = field(default_factory=list)
    missed: list[Ints] = field(default_factory=list)  # labels per validation list without a hit
    sessions: int = 0
    reachable: int = 0  # labels among the candidates, at most k a list
    possible: int = 0


def gather(
    log: EventLog, scorer: Scorer, lists: set[int], goal: Goal, progress: Progress
) -> dict[int, TrainingSet]:
    """Examples per list. Their features come only from events before their period."""
    by_list, recipe = {at: TrainingSet() for at in sorted(lists)}, scorer.recipe
    most, periods = recipe.reranking.most_sessions, recipe.reranking.periods
    for number, cuts in enumerate(_periods(log, recipe, goal)):
        for at, gathered in by_list.items():
            for cut, practices in enumerate(cuts[: 1 if at == NEXT_ORDER else None]):
                progress(Step("Gathering examples", number, periods))
                wanted = most * (number + 1) / periods if cut else most
                if at in practices and gathered.sessions < wanted:
                    _add_examples(practices[at], scorer, goal, gathered, progress)
        if all(gathered.sessions >= most for gathered in by_list.values()):
            break
    return by_list


def _periods(log: EventLog, recipe: Recipe, goal: Goal) -> Iterator[list[dict[int, Practice]]]:
    """Latest first: each period, cut in one or several ways."""
    counted = 0
    for _ in range(recipe.reranking.periods):
        log = replace(log)  # Without the old memo, so that a finished period is freed.
        is_small = log.n_sessions * _PERIOD_SHARE < recipe.reranking.most_sessions
        seeds = range(recipe.seed, recipe.seed + (_MOST_CUTS if is_small else 1))
        cuts = [practices_of(log, _PERIOD_SHARE, goal, seed) for seed in seeds]
        if not cuts[0]:
            return
        yield cuts
        log, counted = next(iter(cuts[0].values())).train, counted + len(log)
        if counted > _MOST_EVENTS:
            return


def _add_examples(
    whole: Practice, final: Scorer, goal: Goal, gathered: TrainingSet, progress: Progress
) -> None:
    recipe = final.recipe
    practice = whole.sample(recipe.reranking.most_sessions - gathered.sessions, recipe.seed)
    random = np.random.default_rng([recipe.seed, practice.list])
    # A session or user always draws alike, so none is in both training and validation.
    in_validation = random.random(practice.chosen[-1] + 1)[practice.chosen] < _VALIDATION_SHARE

    learned = learning_log(practice.train, recipe, practice.visible)
    scorer = practice.limit(scorer_of(learned, recipe, progress, final.priors.weights))
    candidates, features = _described(practice, scorer, learned, progress)
    is_listed, is_hit = candidates >= 0, practice.hits(candidates, slice(None))

    has_hit, truths = is_hit.any(axis=1), practice.truths
    is_drawn = is_hit | (random.random(is_hit.shape) < _NEGATIVES_KEPT)
    for parts, is_taken, kept in (
        (gathered.training, has_hit & ~in_validation, is_listed & is_drawn),
        (gathered.validation, has_hit & in_validation, is_listed),
    ):
        kept = kept & is_taken[:, None]
        sizes = kept.sum(axis=1)[is_taken]
        parts.append(Candidates(features[kept], is_hit[kept], sizes, truths[is_taken]))
    gathered.missed.append(truths[in_validation & ~has_hit])
    gathered.sessions += len(practice)
    gathered.reachable += int(np.minimum(is_hit.sum(axis=1), goal.k).sum())
    gathered.possible += int(np.minimum(truths, goal.k).sum())


def _described(
    practice: Practice, scorer: Scorer, learned: EventLog, progress: Progress
) -> tuple[Ints, Floats]:
    """`candidates_of`, on every core."""
    shape = len(practice), scorer.recipe.reranking.candidates
    index, n_features = indexes_of(learned), len(feature_names(scorer))
    require_room(2 * 4 * math.prod(shape) * n_features)  # The rows that are kept are copied.
    items, features = np.empty(shape, np.int32), np.empty((*shape, n_features), np.float32)

    def describe(chunk: slice) -> None:
        batch = scorer.batch(practice.queries(scorer.recipe, chunk))
        found, features[chunk] = candidates_of(scorer, index, batch, practice.list)
        items[chunk] = found.item

    chunks = chunks_of(len(practice), MOST_DESCRIBED_AT_ONCE)
    list(in_threads(describe, chunks, "Gathering examples", progress))
    return items, features
