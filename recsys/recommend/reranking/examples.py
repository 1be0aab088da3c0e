"""Labelled candidates for a reranker, from periods at the end of the training log."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints
from recsys.core.progress import Progress, Step
from recsys.core.threads import chunks_of, in_threads
from recsys.data.log import EventLog
from recsys.data.types import CLICK
from recsys.recommend.learning import learning_log, scorer_of
from recsys.recommend.practice import Practice, session_practices, user_practices
from recsys.recommend.reranking.candidates import Candidates, require_room
from recsys.recommend.reranking.features import (
    MOST_DESCRIBED_AT_ONCE,
    Indexes,
    candidates_for,
    described,
    feature_names,
    indexes_of,
)
from recsys.recommend.reranking.rankers import RANKERS
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.weights import NEXT_ORDER
from recsys.scoring.settings import Goal
from recsys.scoring.split import cutoff_for, until
from recsys.sources.session_index import latest_part

_PERIOD_SHARE = 0.1
_MOST_CUTS = 8  # Sessions are cut at several places, for more labels.
_CUTS_FOR_PURCHASES = 3  # Their labels recur from cut to cut.
_LATEST_EVENTS = 30_000_000
_MOST_EVENTS = 1_500_000  # No further period is begun once the sources have counted so many.
_NEARLY = 0.75  # Nor for a list that has this share of what it may take.
_VALIDATION_SHARE = 0.1


@dataclass
class TrainingSet:
    """What one list has gathered so far."""

    training: list[Candidates] = field(default_factory=list)
    validation: list[Candidates] = field(default_factory=list)
    missed: list[Ints] = field(default_factory=list)  # labels per validation list without a hit
    sessions: int = 0
    reachable: int = 0  # labels among the candidates, at most k a list
    possible: int = 0

    def add(self, other: TrainingSet) -> None:
        for name, more in vars(other).items():
            setattr(self, name, getattr(self, name) + more)


def gather(
    log: EventLog, scorer: Scorer, lists: set[int], goal: Goal, progress: Progress
) -> dict[int, TrainingSet]:
    """Examples per list. Their features come only from events before their period."""
    by_list, recipe = {at: TrainingSet() for at in sorted(lists)}, scorer.recipe
    most = recipe.reranking.most_sessions // max(1, len(lists - {NEXT_ORDER}))
    whole = replace(latest_part(log, _LATEST_EVENTS))
    wanted = set(lists)
    for number, (period, cutoff) in enumerate(_periods(whole, recipe.reranking.periods)):
        progress(Step("Gathering examples", number, recipe.reranking.periods))
        practices: dict[int, Practice] = {}
        if wanted - {NEXT_ORDER}:
            cuts = min(_MOST_CUTS, 1 + int(2 * most / _PERIOD_SHARE / period.n_sessions))
            practices |= session_practices(period, _PERIOD_SHARE, goal, recipe.seed, cuts)
        if NEXT_ORDER in wanted:
            practices |= user_practices(whole, until(period, cutoff), cutoff, goal)
        for at in sorted(wanted & set(practices)):
            _add_examples(practices[at], most, scorer, goal, by_list[at], progress)
        wanted = {at for at in lists if by_list[at].sessions < _NEARLY * most}
        if not wanted:
            break
    return by_list


def _periods(log: EventLog, most: int) -> Iterator[tuple[EventLog, int]]:
    """Latest first: the log up to the end of each period, and the time after which that starts."""
    counted = 0
    for _ in range(most):
        log = replace(log)  # Without the old memo, so that a finished period is freed.
        cutoff, counted = cutoff_for(log, _PERIOD_SHARE), counted + len(log)
        yield log, cutoff
        if counted > _MOST_EVENTS or cutoff >= log.time_range[1]:
            return
        log = until(log, cutoff)


def _add_examples(
    whole: Practice, most: int, final: Scorer, goal: Goal, gathered: TrainingSet, progress: Progress
) -> None:
    recipe, owners = final.recipe, whole.owners
    # A session or user always draws alike, so none is in both training and validation.
    draws = np.random.default_rng([recipe.seed, whole.list]).random(owners[-1] + 1)
    in_validation, is_first = draws[owners] < _VALIDATION_SHARE, np.diff(owners, prepend=-1) > 0
    random = np.random.default_rng([recipe.seed, whole.list, gathered.sessions])
    room = most - gathered.sessions
    if whole.list != CLICK:
        room = min(room, _CUTS_FOR_PURCHASES * int(is_first.sum()))
    # A session validates once, at any of its cuts.
    shuffled = random.permutation(len(whole))
    is_used = ~in_validation
    is_used[shuffled[np.unique(owners[shuffled], return_index=True)[1]]] = True
    taken = np.sort(shuffled[is_used[shuffled]][:room])
    practice, in_validation = whole.only(taken), in_validation[taken]

    row_bytes = 4 * len(feature_names(final))
    require_room(len(practice) * recipe.reranking.candidates * row_bytes // 2)
    learned = learning_log(practice.train, recipe, practice.visible)
    scorer = practice.limit(scorer_of(learned, recipe, progress, final.priors.weights))
    index = indexes_of(learned, progress)
    draws = random.random((len(practice), recipe.reranking.candidates), np.float32)

    def examples(chunk: slice) -> TrainingSet:
        return _examples(practice, chunk, scorer, index, in_validation[chunk], draws[chunk], goal.k)

    chunks = chunks_of(len(practice), MOST_DESCRIBED_AT_ONCE)
    for more in in_threads(examples, chunks, "Gathering examples", progress):
        gathered.add(more)


def _examples(
    practice: Practice,
    chunk: slice,
    scorer: Scorer,
    index: Indexes,
    in_validation: Flags,
    draws: Floats,
    k: int,
) -> TrainingSet:
    """A training list keeps its hits and some of the rest. A list without a hit teaches nothing."""
    batch, truths = scorer.batch(practice.queries(scorer.recipe, chunk)), practice.truths[chunk]
    found = candidates_for(scorer, batch, practice.list)
    is_listed, is_hit = found.item >= 0, practice.hits(found.item, chunk)
    has_hit = is_hit.any(axis=1)
    chances = RANKERS[scorer.recipe.rule].chances(np.arange(is_hit.shape[1]), truths[:, None])
    parts = []
    for is_taken, kept in (
        (has_hit & ~in_validation, is_listed & (is_hit | (draws < chances))),
        (has_hit & in_validation, is_listed),
    ):
        kept = kept & is_taken[:, None]
        blocks = described(scorer, index, batch, practice.list, found, is_taken)
        features = np.concatenate([rows[kept[block]] for block, rows in blocks])
        parts.append(
            [Candidates(features, is_hit[kept], kept.sum(axis=1)[is_taken], truths[is_taken])]
        )
    reachable, possible = (int(np.minimum(n, k).sum()) for n in (is_hit.sum(axis=1), truths))
    missed = [truths[in_validation & ~has_hit]]
    return TrainingSet(parts[0], parts[1], missed, len(truths), reachable, possible)
