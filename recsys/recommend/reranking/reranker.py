"""Learn to reorder the candidates of the scorer, target by target."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.progress import Progress, Step
from recsys.data.log import EventLog
from recsys.data.types import TARGETS
from recsys.recommend.reranking.examples import Candidates, TrainingSet, gather
from recsys.recommend.reranking.features import Indexes, candidates_of, feature_names, indexes_of
from recsys.recommend.reranking.rankers import RANKERS, Ranker
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.scorer import Batch, Scorer

_LEAST_LISTS, _LEAST_VALIDATION_LISTS = 300, 30
_ROWS_FOR_IMPORTANCE = 2000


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
    log: EventLog, learned: EventLog, scorer: Scorer, progress: Progress
) -> Reranker:
    """Learn from periods of `log`, for the scorer that was fitted on `learned`."""
    by_target = gather(log, scorer.recipe, set(scorer.priors.fallback_targets.tolist()), progress)
    outcomes = {
        at: _learn(TARGETS[at], by_target.pop(at), scorer, progress) for at in list(by_target)
    }
    rankers = {target: ranker for target, (ranker, _) in outcomes.items() if ranker}
    return Reranker(indexes_of(learned), rankers, [report for _, report in outcomes.values()])


def _learn(
    target: str, gathered: TrainingSet, scorer: Scorer, progress: Progress
) -> tuple[Ranker | None, RerankReport]:
    recipe = scorer.recipe
    note = f"Blend serves {target}: there are too few labels to learn from."
    report = RerankReport(target, note, gathered.sessions)
    if not gathered.sessions:
        return None, report
    report = replace(report, ceiling=gathered.reachable / gathered.possible)
    training = Candidates.joined(gathered.training)
    validation = Candidates.joined(gathered.validation)
    too_few = len(training.sizes) < _LEAST_LISTS or len(validation.sizes) < _LEAST_VALIDATION_LISTS
    if too_few or training.is_hit.all() or validation.is_hit.all():
        return None, report

    def on_round(done: float, most: float, measure: str, value: float) -> None:
        report.curve.append({"target": target, "round": done, "measure": measure, "value": value})
        progress(Step(f"Learning to rank {target}", done, most, report.curve[-1]))

    ranker = RANKERS[recipe.rule].learn(training, validation, recipe.seed, on_round)
    before, after = validation.found(), validation.found(ranker.score(validation.features))
    sample = validation.features[:: 1 + len(validation.features) // _ROWS_FOR_IMPORTANCE]
    effects = np.abs(ranker.contributions(sample)[:, :-1]).mean(axis=0)
    loses = recipe.reranking.fall_back and after < before
    report = replace(
        report,
        note=f"Blend serves {target}: the reranker lost to it on validation."
        if loses
        else f"The reranker serves {target}.",
        blend_recall=before[0] / gathered.possible_in_validation,
        reranked_recall=after[0] / gathered.possible_in_validation,
        importance=dict(zip(feature_names(scorer), effects.tolist(), strict=True)),
    )
    return (None if loses else ranker), report
