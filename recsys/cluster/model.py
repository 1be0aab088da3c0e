"""Count pairs and make lists on the workers."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.cluster.client import Cluster, Future
from recsys.cluster.reading import SpreadLog, joined
from recsys.core.arrays import Floats, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, silent
from recsys.data.assemble import concat
from recsys.data.catalogue import Catalogue
from recsys.data.lists import LIST_SIZE, Detail, Lists, with_empty_sessions
from recsys.data.log import EventLog
from recsys.data.stats import LogStats, recent_counts
from recsys.recommend.list_maker import ListMaker
from recsys.recommend.model import Model
from recsys.recommend.scorers.plan import sources_needed
from recsys.recommend.scorers.priors import ItemPriors, priors_of
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.shortfalls import (
    NothingToCount,
    require_neighbours,
    why_no_neighbours,
)
from recsys.recommend.scorers.weights import UNFITTED
from recsys.recommend.settings import Recipe
from recsys.recommend.weighting import latest, weights_for
from recsys.scoring.settings import Goal
from recsys.sources.covisit import plan
from recsys.sources.covisit.kernel import MatrixRows, merge_rows
from recsys.sources.covisit.matrix import PairCounter, join_rows
from recsys.sources.covisit.settings import Matrix
from recsys.sources.covisit.source import Covisitation
from recsys.sources.customers.histories import histories_of
from recsys.sources.neighbours import NeighbourMatrix


@dataclass(frozen=True)
class SpreadModel:
    cluster: Cluster
    recipe: Recipe
    model: Future

    def recommend(
        self,
        sessions: SpreadLog,
        k: int = LIST_SIZE,
        *,
        exclude: Sequence[str] = (),
        reasons: bool = False,
        progress: Progress = silent,
    ) -> Lists:
        task, part = self.cluster.task, sessions.parts[0]  # Each has the whole log's items.
        maker = task(lambda m, log: m.with_rules(exclude).list_maker(log), self.model, part)
        tasks = [task(_lists, maker, part, k, reasons) for part in sessions.parts]
        ids, arrays, *counts = zip(*self.cluster.wait("Making lists", tasks), strict=True)
        facts = task(lambda maker: (maker.wording, maker.fallback(k)), maker)
        [(wording, popular)] = self.cluster.wait("Making lists", [facts])
        item, score, *why = (np.concatenate(parts, axis=1) for parts in zip(*arrays, strict=True))
        lists = Lists(
            "session", pa.concat_arrays(ids), wording.catalogue, item, score, *map(sum, counts)
        )
        lists = replace(lists, details={"reason": Detail(why[0], wording.cells)} if reasons else {})
        return with_empty_sessions(lists, sessions.bereft, popular)

    def asked[Answer](self, question: Callable[[Model], Answer]) -> Answer:
        """What a function gives for the model, which stays on its worker."""
        answer: Answer = self.cluster.wait("Gathering", [self.cluster.task(question, self.model)])[
            0
        ]
        return answer


def fit(
    cluster: Cluster, log: SpreadLog, recipe: Recipe, test: SpreadLog | None = None
) -> SpreadModel:
    check_recipe(recipe)
    weights = _weights(cluster, log, recipe)
    log = joined(cluster, log, test) if test and recipe.learn_from_test else log
    recipe = recipe.for_types(log.stats.type_counts)

    def recent(half_life: float) -> Any:
        newest = log.stats.time_range[1]
        counts = [cluster.task(recent_counts, part, half_life, newest) for part in log.parts]
        return cluster.wait("Counting items", [cluster.reduce(operator.add, counts)])[0]

    priors = priors_of(log.stats, recipe, recent, weights)
    needed = sources_needed(recipe, priors)
    matrices = {at: _matrix(cluster, log, recipe, recipe.matrices[at]) for at in needed}
    facts = map(cluster.share, (priors, log.catalogue, log.stats))
    parts = log.parts if log.users and recipe.uses_customers else None
    model = cluster.task(_model, recipe, matrices, *facts, parts)
    return SpreadModel(cluster, recipe, model)


def matrix_of(
    cluster: Cluster, log: SpreadLog, recipe: Recipe, name: str | None
) -> NeighbourMatrix:
    check_recipe(recipe)
    source = recipe.matrices[recipe.all_sources.index(recipe.item_source(name))]
    future = _matrix(cluster, log, recipe.for_types(log.stats.type_counts), source)
    built: NeighbourMatrix = cluster.wait("Gathering", [future])[0]
    require_neighbours(built, recipe, source, lambda: log.stats)
    return built


def check_recipe(recipe: Recipe) -> None:
    if recipe.reranker or recipe.sample < 1:
        raise RecsysError("A cluster runs recipes without a reranker or a sample, such as blend.")
    if recipe.sources:
        raise RecsysError(f"A cluster builds matrices only, and not {recipe.sources[0].name}.")


def _weights(cluster: Cluster, log: SpreadLog, recipe: Recipe) -> Floats:
    """The latest sessions of the whole log are among the latest of its parts."""
    if not recipe.is_fitted:
        return UNFITTED
    parts = [cluster.task(latest, part) for part in log.parts]
    task = cluster.task(lambda logs: weights_for(concat(logs), recipe, Goal(), silent), parts)
    weights: Floats = cluster.wait("Learning blend's weights", [task])[0]
    return weights


def _matrix(cluster: Cluster, log: SpreadLog, recipe: Recipe, source: Covisitation) -> Future:
    """A future `NeighbourMatrix`, finished by the time that this returns."""
    matrix, stats = source.resolved(recipe, lambda: log.stats), cluster.share(log.stats)
    work, task = np.cumsum(log.stats.events), cluster.task
    shares = np.arange(1, len(log.parts)) * work[-1] / len(log.parts)
    ranges = list(pairwise(np.unique([0, *np.searchsorted(work, shares), len(work)]).tolist()))
    sums = [task(_sum, part, matrix, recipe, log.stats.time_range, ranges) for part in log.parts]
    tops = [
        task(_merge, [task(operator.getitem, each, at) for each in sums], span, matrix, stats)
        for at, span in enumerate(ranges)
    ]
    volumes = [task(lambda top: top[1], top) for top in tops]
    del sums  # Lets the workers free each sum once it is merged.
    cluster.shuffled["sums"] += sum(cluster.wait(f"Counting pairs: {source.name}", volumes))
    return task(_join, tops)


def _sum(
    part: EventLog, matrix: Matrix, recipe: Recipe, times: tuple[int, int], ranges: list[Any]
) -> list[MatrixRows]:
    counter = PairCounter(part, matrix, (0, part.n_items), recipe.type_weights, time_range=times)
    buffers = plan.new_row_buffers(part.n_items)
    return [counter.sums(np.arange(*span), 0, buffers) for span in ranges]


def _merge(
    sums: list[MatrixRows], span: tuple[int, int], matrix: Matrix, stats: LogStats
) -> tuple[MatrixRows, int]:
    """The finished rows of a range of items, and the bytes that they were made from."""
    parts = MatrixRows(*map(np.concatenate, zip(*sums, strict=True)))
    selection = plan.selection_of(matrix, stats)
    buffers = plan.new_row_buffers(len(stats.events), selection)
    return merge_rows(parts, *span, selection, buffers), sum(array.nbytes for array in parts)


def _join(tops: list[tuple[MatrixRows, int]]) -> NeighbourMatrix:
    parts = [rows for rows, _ in tops]
    lengths, neighbour, weight = join_rows(parts, sum(len(rows.neighbour) for rows in parts))
    return NeighbourMatrix(offsets_of(lengths), neighbour, weight)


def _model(
    recipe: Recipe,
    matrices: dict[int, NeighbourMatrix],
    priors: ItemPriors,
    catalogue: Catalogue,
    stats: LogStats,
    parts: list[EventLog] | None,
) -> Model:
    """Customers' histories need all the `parts` on one worker."""
    whole = concat(parts) if parts else None
    scorer = Scorer(recipe, matrices, priors, histories_of(whole) if whole else None)
    if cause := why_no_neighbours(scorer, stats):
        raise NothingToCount(cause)
    return Model(scorer, catalogue, users=whole.users if whole else None)


def _lists(maker: ListMaker, part: EventLog, k: int, reasons: bool) -> tuple[Any, ...]:
    made = maker.lists(part, k, silent, reasons)
    arrays = made.item, made.score, *(detail.values for detail in made.details.values())
    return made.query_ids, arrays, made.without_candidates, made.without_new
