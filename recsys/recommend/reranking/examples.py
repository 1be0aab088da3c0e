"""Labelled candidates for a reranker, from periods at the end of the training log."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints, joined_ranges
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step
from recsys.core.threads import chunks_of, in_threads
from recsys.data.lists import LIST_SIZE
from recsys.data.log import EventLog
from recsys.recommend.learning import learning_log, scorer_of
from recsys.recommend.reranking.features import (
    MOST_DESCRIBED_AT_ONCE,
    candidates_of,
    feature_names,
    indexes_of,
)
from recsys.recommend.scorers.scorer import Scorer, queries_of
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Holdout
from recsys.scoring.split import Split, TooFewSessions, split_log

_PERIOD_SHARE = 0.1
_MOST_CUTS = 3  # A small log's sessions are cut at several places, for more labels.
_MOST_EVENTS = 15_000_000  # No further period is begun once the matrices have counted so many.
_VALIDATION_SHARE = 0.15
_NEGATIVES_KEPT = 0.3


class Candidates(NamedTuple):
    """Candidates, list after list, in the order of the scorer. Each list has a hit."""

    features: Floats
    is_hit: Flags
    sizes: Ints

    @classmethod
    def joined(cls, parts: list[Candidates]) -> Candidates:
        _require_room(sum(part.features.nbytes for part in parts))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def found(self, scores: Floats | None = None) -> tuple[int, float]:
        """The hits in the first 20 places, and their reciprocal ranks, when ordered by `scores`."""
        lists = np.repeat(np.arange(len(self.sizes)), self.sizes)
        is_hit = self.is_hit if scores is None else self.is_hit[np.lexsort((-scores, lists))]
        places = joined_ranges(0, self.sizes)[is_hit]
        return int((places < LIST_SIZE).sum()), float((1 / (1 + places)).sum())


@dataclass
class TrainingSet:
    """What one target has gathered so far."""

    training: list[Candidates] = field(default_factory=list)
    validation: list[Candidates] = field(default_factory=list)
    sessions: int = 0
    reachable: int = 0  # labels among the candidates, at most 20 a list
    possible: int = 0
    possible_in_validation: int = 0


def gather(
    log: EventLog, recipe: Recipe, targets: set[int], progress: Progress
) -> dict[int, TrainingSet]:
    """Examples per target. Their features come only from events before their period."""
    by_target = {target: TrainingSet() for target in sorted(targets)}
    most = recipe.reranking.most_sessions
    for number, splits in enumerate(_periods(log, recipe)):
        for target, gathered in by_target.items():
            for cut, split in enumerate(splits):
                progress(Step("Gathering examples", number, recipe.reranking.periods))
                if not cut or gathered.sessions < most * (number + 1) / recipe.reranking.periods:
                    _add_examples(split, recipe, target, gathered, progress)
        if all(gathered.sessions >= most for gathered in by_target.values()):
            break
    return by_target


def _periods(log: EventLog, recipe: Recipe) -> Iterator[list[Split]]:
    """Latest first: each period, cut in one or several ways."""
    counted = 0
    for _ in range(recipe.reranking.periods):
        log = replace(log)  # Without the old memo, so that a finished period is freed.
        cuts = _MOST_CUTS if log.n_sessions * _PERIOD_SHARE < recipe.reranking.most_sessions else 1
        holdouts = [Holdout(share=_PERIOD_SHARE, seed=recipe.seed + cut) for cut in range(cuts)]
        try:
            splits = [split_log(log, holdout) for holdout in holdouts]
        except TooFewSessions:
            return
        yield splits
        log, counted = splits[0].train, counted + len(log)
        if counted > _MOST_EVENTS:
            return


def _add_examples(
    split: Split, recipe: Recipe, target: int, gathered: TrainingSet, progress: Progress
) -> None:
    labels, random = split.labels, np.random.default_rng([recipe.seed, target])
    n_sessions, is_target = split.visible.n_sessions, labels.target == target
    truths = np.bincount(labels.query[is_target], minlength=n_sessions)
    # Every cut of a period draws alike, so no session is in both training and validation.
    in_validation = random.random(n_sessions) < _VALIDATION_SHARE
    room = recipe.reranking.most_sessions - gathered.sessions
    chosen = np.sort(random.permutation(np.flatnonzero(truths))[:room])
    if not len(chosen):
        return

    learned = learning_log(split.train, recipe, split.visible)
    scorer = scorer_of(learned, recipe, progress)
    sessions = split.visible.keep_sessions(np.isin(np.arange(n_sessions), chosen))
    candidates, features = _described(sessions, target, scorer, learned, progress)
    keys = labels.query[is_target] << 31 | labels.item[is_target]
    is_listed = candidates >= 0
    is_hit = np.isin(chosen[:, None] << 31 | candidates, keys) & is_listed

    in_validation, possible = in_validation[chosen], np.minimum(truths[chosen], LIST_SIZE)
    is_drawn = is_hit | (random.random(is_hit.shape) < _NEGATIVES_KEPT)
    for parts, kept in (
        (gathered.training, is_listed & is_drawn & ~in_validation[:, None]),
        (gathered.validation, is_listed & in_validation[:, None]),
    ):
        kept &= is_hit.any(axis=1, keepdims=True)
        sizes = kept.sum(axis=1)
        parts.append(Candidates(features[kept], is_hit[kept], sizes[sizes > 0]))
    gathered.sessions += len(chosen)
    gathered.reachable += int(np.minimum(is_hit.sum(axis=1), LIST_SIZE).sum())
    gathered.possible += int(possible.sum())
    gathered.possible_in_validation += int(possible[in_validation].sum())


def _described(
    sessions: EventLog, target: int, scorer: Scorer, learned: EventLog, progress: Progress
) -> tuple[Ints, Floats]:
    """`candidates_of`, on every core."""
    shape = sessions.n_sessions, scorer.recipe.reranking.candidates
    index, users = indexes_of(learned), np.arange(len(learned.users or ()))
    n_features = len(feature_names(scorer))
    _require_room(2 * 4 * math.prod(shape) * n_features)  # The rows that are kept are copied.
    items, features = np.empty(shape, np.int32), np.empty((*shape, n_features), np.float32)

    def describe(chunk: slice) -> None:
        part = sessions.session_range(chunk.start, chunk.stop)
        batch = scorer.batch(queries_of(part, scorer.recipe, users=users))
        found, features[chunk] = candidates_of(scorer, index, batch, target)
        items[chunk] = found.item

    chunks = chunks_of(sessions.n_sessions, MOST_DESCRIBED_AT_ONCE)
    list(in_threads(describe, chunks, "Gathering examples", progress))
    return items, features


def _require_room(size: int) -> None:
    advice = "Lower reranking.most_sessions or reranking.candidates in the recipe, or use blend."
    require_memory(size, "Gathering the reranker's examples", advice)
