"""Co-visitation as one of a recipe's sources."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from pydantic import Field
lazy import numpy as np

from recsys.core.progress import Progress, Step
from recsys.sources.base import ItemSource
from recsys.sources.controls import Controls
from recsys.sources.covisit.settings import Matrix
lazy from recsys.core.arrays import Flags
lazy from recsys.core.memo import fits_cache
lazy from recsys.data.log import EventLog
lazy from recsys.data.stats import LogStats, stats_of
lazy from recsys.sources.covisit.index import BYTES_PER_EVENT
lazy from recsys.sources.covisit.matrix import build_matrix
lazy from recsys.sources.covisit.plan import target_weights
lazy from recsys.sources.neighbours import NeighbourMatrix


class Covisitation(ItemSource, Matrix):
    """A matrix in a recipe. Where it sets no window, last events or neighbours, the recipe does."""

    kind: str = Field("matrix", exclude=True)

    @property
    def suits_baskets(self) -> bool:
        """Baskets have no order, so it must allow for popularity."""
        return self.normalisation in ("cosine", "lift")

    def learn(self, log: EventLog, progress: Progress) -> NeighbourMatrix:
        return self.fit(log, Controls(), progress)

    def fit(self, log: EventLog, controls: Controls, progress: Progress) -> NeighbourMatrix:
        return log.memo.get(*self._builder(log, controls, progress))

    def rows(
        self, log: EventLog, controls: Controls, items: Flags, progress: Progress
    ) -> NeighbourMatrix:
        key, build = self._builder(log, controls, progress)
        if log.memo.find(key) or not fits_cache(1.2 * BYTES_PER_EVENT * len(log)):
            return log.memo.get(key, build)  # Without room for the index, each row would make it.
        nothing = NeighbourMatrix.empty(log.n_items), np.zeros_like(items)
        built, is_built = log.memo.find(("rows", key)) or nothing
        if len(missing := np.flatnonzero(items & ~is_built)):
            built = built.with_rows(build(items=missing))
            log.memo.renew(("rows", key), (built, is_built | items))
        return built

    def _builder(
        self, log: EventLog, controls: Controls, progress: Progress
    ) -> tuple[Hashable, Callable[..., NeighbourMatrix]]:
        """All that decides the matrix, and what builds it."""
        matrix, weights = self.on(log, controls), controls.for_types(log.type_counts).type_weights
        by_type = zip(target_weights(matrix, weights), log.type_counts, strict=True)
        key = matrix, tuple(weight for weight, count in by_type if count), controls.chunk_size

        def named(step: Step) -> None:
            progress(replace(step, stage=f"{step.stage}: {self.name}"))

        return key, partial(build_matrix, log, matrix, weights, controls.chunk_size, named)

    def on(self, log: EventLog, controls: Controls) -> Matrix:
        """The settings that it has on a log."""
        matrix = self.resolved(controls, lambda: stats_of(log))
        return matrix if log.has_time else matrix.replace(window="unlimited", time_half_life=None)

    def resolved(self, controls: Controls, stats: Callable[[], LogStats]) -> Matrix:
        """With the recipe's controls and the log's time scale filled in."""
        values = {name: getattr(self, name) for name in Matrix.model_fields}
        for name in ("window", "last_events", "neighbours"):
            if values[name] is None:
                values[name] = getattr(controls, name)
        if self.age == "decay" and self.age_half_life is None:
            values["age_half_life"] = stats().age_half_life
        return Matrix(**values)
