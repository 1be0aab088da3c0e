"""Learn to reorder the candidates of the scorer, target by target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.progress import Progress, Step
from recsys.data.log import EventLog
from recsys.recommend.reranking.candidates import Candidates
from recsys.recommend.reranking.examples import TrainingSet, gather
from recsys.recommend.reranking.features import (
    Indexes,
    candidates_of,
    columns_of,
    feature_names,
    indexes_of,
)
from recsys.recommend.reranking.rankers import RANKERS, Ranker
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.scorer import Batch, Scorer
from recsys.recommend.scorers.weights import LISTS, NEXT_ORDER
from recsys.scoring.settings import Goal

_LEAST_LISTS, _LEAST_VALIDATION_LISTS = 300, 30
_LISTS_FOR_A_TRIAL = 3000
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
        candidates, features = candidates_of(scorer, self.index, batch, target, size)
        is_listed = candidates.item >= 0
        scores = ranker.score(features.reshape(-1, features.shape[2])).reshape(is_listed.shape)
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
    lists |= {NEXT_ORDER} if scorer.knows_customers else set()
    # Prices are no feature, so a goal of value learns recall.
    goal = goal.replace(metric="recall") if goal.metric == "value" else goal
    by_list = gather(log, scorer, lists, goal, progress)
    lessons = {at: _Lesson.of(by_list.pop(at)) for at in list(by_list)}
    dropped = _unhelpful(lessons.values(), scorer, goal, progress)
    unused = [column for at in dropped for column in columns_of(scorer, at)]
    kept = {at: each for at, each in scorer.learned.items() if at not in dropped}
    scorer = replace(scorer, learned=kept)
    outcomes = {
        at: _learn(LISTS[at], lessons.pop(at).without(unused), scorer, goal, progress)
        for at in list(lessons)
    }
    rankers = {at: ranker for at, (ranker, _) in outcomes.items() if ranker}
    reports = [report for _, report in outcomes.values()]
    return scorer, Reranker(indexes_of(learned), rankers, reports)


@dataclass(frozen=True, eq=False)
class _Lesson:
    """All that one list learns from. Without examples, there are too few."""

    sessions: int
    ceiling: float | None = None
    examples: tuple[Candidates, Candidates] | None = None  # for training and for validation
    missed: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, gathered: TrainingSet) -> _Lesson:
        if not gathered.sessions:
            return cls(0)
        lesson = cls(gathered.sessions, gathered.reachable / gathered.possible)
        training, validation = map(Candidates.joined, (gathered.training, gathered.validation))
        if len(training.sizes) < _LEAST_LISTS or len(validation.sizes) < _LEAST_VALIDATION_LISTS:
            return lesson
        if training.is_hit.all() or validation.is_hit.all():
            return lesson
        missed = np.concatenate(gathered.missed)
        return replace(lesson, examples=(training, validation), missed=missed)

    def without(self, columns: list[int]) -> _Lesson:
        if not self.examples or not columns:
            return self
        training, validation = (
            part._replace(features=np.delete(part.features, columns, axis=1))
            for part in self.examples
        )
        return replace(self, examples=(training, validation))


def _unhelpful(
    lessons: Iterable[_Lesson], scorer: Scorer, goal: Goal, progress: Progress
) -> list[int]:
    """Of the sources at strength 0, those whose features, shuffled, cost a quick ranker nothing."""
    recipe, random = scorer.recipe, np.random.default_rng(scorer.recipe.seed)
    doubted = [at for at in scorer.learned if at in recipe.advisers]
    for lesson in lessons:
        if not lesson.examples or not doubted:
            continue
        training, validation = lesson.examples
        few = training.every(1 + len(training.sizes) // _LISTS_FOR_A_TRIAL)

        def report(done: float, most: float, *_: object) -> None:
            progress(Step("Trying the sources", done, most))

        ranker = RANKERS[recipe.rule].learn(few, validation, goal, recipe.seed, report)
        earned = []
        for columns in (np.arange(0), *(columns_of(scorer, at) for at in doubted)):
            features = validation.features.copy()
            features[:, columns] = random.permutation(features[:, columns])
            scores = validation.scores(goal, lesson.missed, ranker.score(features))
            earned.append(scores.by_metric["ndcg"].score)
        doubted = [at for at, rest in zip(doubted, earned[1:], strict=True) if rest >= earned[0]]
    return doubted


def _learn(
    target: str, lesson: _Lesson, scorer: Scorer, goal: Goal, progress: Progress
) -> tuple[Ranker | None, RerankReport]:
    recipe = scorer.recipe
    note = f"Blend serves {target}: there are too few labels to learn from."
    report = RerankReport(target, note, lesson.sessions, lesson.ceiling)
    if not lesson.examples:
        return None, report
    training, validation = lesson.examples

    def on_round(done: float, most: float, measure: str, value: float) -> None:
        report.curve.append({"target": target, "round": done, "measure": measure, "value": value})
        progress(Step(f"Learning to rank {target}", done, most, report.curve[-1]))

    ranker = RANKERS[recipe.rule].learn(training, validation, goal, recipe.seed, on_round)
    before = validation.scores(goal, lesson.missed)
    after = validation.scores(goal, lesson.missed, ranker.score(validation.features))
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
