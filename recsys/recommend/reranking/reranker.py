"""Learn to reorder the candidates of the scorer, target by target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.progress import Progress, Step
from recsys.data.log import EventLog
from recsys.recommend.practice import as_learned
from recsys.recommend.reranking.candidates import Candidates
from recsys.recommend.reranking.examples import TrainingSet, gather
from recsys.recommend.reranking.features import (
    Indexes,
    candidates_for,
    columns_of,
    described,
    feature_names,
    indexes_of,
)
from recsys.recommend.reranking.rankers import RANKERS, Ranker
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.scorer import Batch, Scorer
from recsys.recommend.scorers.weights import LISTS, NEXT_ORDER
from recsys.scoring.settings import Goal

_LEAST_LISTS, _LEAST_VALIDATION_LISTS = 300, 30
_LISTS_FOR_A_TRIAL = 2000
_ROWS_FOR_IMPORTANCE = 500


@dataclass(frozen=True)
class RerankReport:
    """How learning went for one target. Recalls are on the validation sessions."""

    target: str
    note: str
    sessions: int
    ceiling: float | None = None  # the recall of a perfect order of the candidates
    blend_recall: float | None = None
    reranked_recall: float | None = None
    importance: dict[str, float] = field(default_factory=dict)  # mean absolute contribution
    curve: list[dict[str, float | str]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Reranker:
    index: Indexes
    rankers: Mapping[int, Ranker]  # by target; the scorer serves the others
    reports: list[RerankReport]

    def ranker_for(self, scorer: Scorer, target: int) -> Ranker | None:
        return self.rankers.get(scorer.priors.served_by(target))

    def rerank(self, scorer: Scorer, batch: Batch, target: int, out: TopItems) -> None:
        """Fill `out` with the candidates that the target's ranker scores highest."""
        if not (ranker := self.ranker_for(scorer, target)):
            scorer.run(batch, target, out)
            return
        size = out.item.shape[1]
        candidates = candidates_for(scorer, batch, target, size)
        is_listed, scores = candidates.item >= 0, np.empty(candidates.item.shape)
        for block, features in described(scorer, self.index, batch, target, candidates):
            rows = features.reshape(-1, features.shape[2])
            scores[block] = ranker.score(rows).reshape(features.shape[:2])
        best = np.argsort(np.where(is_listed, -scores, np.inf), kind="stable")[:, :size]
        out.item[:] = np.take_along_axis(candidates.item, best, axis=1)
        out.score[:] = np.take_along_axis(scores * is_listed, best, axis=1)


def learn_reranker(
    log: EventLog, learned: EventLog, scorer: Scorer, goal: Goal, progress: Progress
) -> tuple[Scorer, Reranker]:
    """Learn from periods of `log`, for the scorer that was fitted on `learned`.

    That comes back without the sources that only a reranker hears, where they do not help it.
    """
    lists = set(scorer.priors.fallback_targets.tolist()) if goal.lists_for == "sessions" else set()
    if scorer.knows_customers and scorer.recipe.reranking.for_users:
        lists.add(NEXT_ORDER)
    goal = as_learned(goal)
    by_list = gather(log, scorer, lists, goal, progress)
    dropped = _unhelpful(by_list.values(), scorer, goal, progress)
    unused = [column for at in dropped for column in columns_of(scorer, at)]
    columns = np.delete(np.arange(len(feature_names(scorer))), unused)
    kept = {at: each for at, each in scorer.learned.items() if at not in dropped}
    scorer = replace(scorer, learned=kept)
    outcomes = {
        at: _learn(LISTS[at], by_list.pop(at), columns, scorer, goal, progress)
        for at in list(by_list)
    }
    rankers = {at: ranker for at, (ranker, _) in outcomes.items() if ranker}
    reports = [report for _, report in outcomes.values()]
    return scorer, Reranker(indexes_of(learned, progress), rankers, reports)


def _is_enough(gathered: TrainingSet) -> bool:
    """Whether it has lists to learn from and to judge by, with candidates that are no labels."""
    needs = (gathered.training, _LEAST_LISTS), (gathered.validation, _LEAST_VALIDATION_LISTS)
    return all(
        _count(parts) >= least and not all(part.is_hit.all() for part in parts)
        for parts, least in needs
    )


def _count(parts: list[Candidates]) -> int:
    return sum(len(part.sizes) for part in parts)


def _unhelpful(
    sets: Iterable[TrainingSet], scorer: Scorer, goal: Goal, progress: Progress
) -> list[int]:
    """Of the sources at strength 0, those whose features, shuffled, cost a quick ranker nothing."""
    recipe, random = scorer.recipe, np.random.default_rng(scorer.recipe.seed)
    doubted = [at for at in scorer.learned if at in recipe.advisers]
    every = np.arange(len(feature_names(scorer)))

    def report(done: float, most: float, *_: object) -> None:
        progress(Step("Trying the sources", done, most))

    def sample(parts: list[Candidates]) -> Candidates:
        step = 1 + _count(parts) // _LISTS_FOR_A_TRIAL
        return Candidates.joined([part.every(step) for part in parts], every, progress)

    for gathered in filter(_is_enough, sets):
        if not any(
            part.features[:, columns_of(scorer, at)].any()
            for at in doubted
            for part in gathered.validation
        ):
            continue
        training, validation = sample(gathered.training), sample(gathered.validation)
        ranker = RANKERS[recipe.rule].learn(training, validation, goal, recipe.seed, report)
        earned: list[float] = []
        features = validation.features
        for columns in (np.arange(0), *(columns_of(scorer, at) for at in doubted)):
            report(len(earned), len(doubted) + 1)
            features[:, columns] = random.permutation(unshuffled := features[:, columns])
            scores = validation.scores(goal, np.arange(0), ranker.score(features))
            features[:, columns] = unshuffled
            earned.append(scores.by_metric["ndcg"].score)
        doubted = [at for at, rest in zip(doubted, earned[1:], strict=True) if rest >= earned[0]]
    return doubted


def _learn(
    target: str,
    gathered: TrainingSet,
    columns: Ints,
    scorer: Scorer,
    goal: Goal,
    progress: Progress,
) -> tuple[Ranker | None, RerankReport]:
    recipe, ceiling = (
        scorer.recipe,
        gathered.reachable / gathered.possible if gathered.sessions else None,
    )
    note = f"Blend serves {target}: there are too few labels to learn from."
    report = RerankReport(target, note, gathered.sessions, ceiling)
    if not _is_enough(gathered):
        return None, report
    training = Candidates.joined(gathered.training, columns, progress)
    validation = Candidates.joined(gathered.validation, columns, progress)
    missed = np.concatenate(gathered.missed)
    del gathered

    def on_round(done: float, most: float, measure: str, value: float) -> None:
        report.curve.append({"target": target, "round": done, "measure": measure, "value": value})
        progress(Step(f"Learning to rank {target}", done, most, report.curve[-1]))

    ranker = RANKERS[recipe.rule].learn(training, validation, goal, recipe.seed, on_round)
    before = validation.scores(goal, missed)
    after = validation.scores(goal, missed, ranker.score(validation.features))
    sample = validation.features[:: 1 + len(validation.features) // _ROWS_FOR_IMPORTANCE]
    effects = np.abs(ranker.contributions(sample)[:, :-1]).mean(axis=0)
    # The goal's metric alone is too coarse to tell a loss from chance.
    has_lost = (after.by_metric[m].score < before.by_metric[m].score for m in (goal.metric, "ndcg"))
    loses = recipe.reranking.fall_back and all(has_lost)
    report = replace(
        report,
        note=f"Blend serves {target}: the reranker lost to it on validation."
        if loses
        else f"The reranker serves {target}.",
        blend_recall=before.by_metric["recall"].score,
        reranked_recall=after.by_metric["recall"].score,
        importance=dict(zip(feature_names(scorer), effects.tolist(), strict=True)),
    )
    return (None if loses else ranker), report
