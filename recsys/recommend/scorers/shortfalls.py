"""Say why a recipe's settings leave nothing to count."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, silent
from recsys.core.settings import format_duration
from recsys.data.stats import LogStats
from recsys.data.types import EVENT_TYPES
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.settings import Recipe
from recsys.sources.base import Source
from recsys.sources.covisit import plan
from recsys.sources.covisit.source import Covisitation
from recsys.sources.neighbours import NeighbourMatrix

_SLOW_EVENTS = 1000


class NothingToCount(RecsysError):
    """No neighbour could come of these settings."""


def why_no_neighbours(scorer: Scorer, stats: LogStats, progress: Progress = silent) -> str:
    """Why the settings let no list draw on neighbours; empty if one can, or if the log is why."""
    recipe = scorer.recipe
    if not scorer.learned or recipe.sources or not _has_pairs(stats):
        return ""
    needs_weights = recipe.scorer == "sum" or any(m.weight_by_type for m in recipe.matrices)
    if needs_weights and not stats.type_counts @ recipe.type_weights.by_code():
        return _weightless(_present(EVENT_TYPES, stats.type_counts))
    for built in (partial(scorer.with_rows, likely_paired(stats)), scorer.whole):
        if any(len(matrix.neighbour) for matrix in built(progress).neighbours.values()):
            return ""
    return _why_empty(recipe, recipe.matrices[min(scorer.learned)], stats)


def likely_paired(stats: LogStats) -> Flags:
    """Some frequent items, though not so frequent as to be slow.

    If one of them has neighbours, there is no need to look through the rest.
    """
    flags = np.zeros(len(stats.events), np.bool_)
    flags[stats.by_popularity[np.count_nonzero(stats.events > _SLOW_EVENTS) :][:20]] = True
    return flags


def require_neighbours(
    matrix: NeighbourMatrix, recipe: Recipe, source: Source, stats: Callable[[], LogStats]
) -> None:
    if not len(matrix.neighbour):
        raise NothingToCount(_why_empty(recipe.for_types(stats().type_counts), source, stats()))


def _why_empty(recipe: Recipe, matrix: Source, stats: LogStats) -> str:
    if not _has_pairs(stats):
        advice = "Raise the sample." if recipe.sample < 1 else "Check which column is the session."
        return f"There is nothing to count: no session holds two different items. {advice}"
    if not isinstance(matrix, Covisitation):
        return f"The source '{matrix.name}' finds no neighbours in this log."
    for types in (matrix.sources, matrix.targets):
        if not _present(types, stats.type_counts):
            return (
                f"There is nothing to count: the matrix '{matrix.name}' pairs {_plural(types)}, "
                "and the log has none. Choose another matrix, or change its event types."
            )
    if not stats.type_counts @ plan.target_weights(matrix, recipe.type_weights):
        return _weightless(_present(matrix.targets, stats.type_counts))
    window = recipe.window if matrix.window is None else matrix.window
    last = matrix.last_events or recipe.last_events
    limits = [
        *([] if window is None else [f"time window {format_duration(window)}"]),
        *([f"last {last:,} events"] if last else []),
        *([f"largest gap {matrix.max_gap:,}"] if matrix.max_gap else []),
        *([f"from {_plural(matrix.sources)}"] if len(matrix.sources) < len(EVENT_TYPES) else []),
        *([f"to {_plural(matrix.targets)}"] if len(matrix.targets) < len(EVENT_TYPES) else []),
        *(["type weights"] if matrix.weight_by_type and 0 in recipe.type_weights.by_code() else []),
    ]
    return (
        f"There is nothing to count: no two items pair up within the limits of the matrix "
        f"'{matrix.name}' ({'; '.join(limits)}). Loosen them."
    )


def _has_pairs(stats: LogStats) -> bool:
    return bool(stats.sessions.sum() > stats.n_sessions)


def _present(types: Iterable[str], type_counts: Ints) -> list[str]:
    return [name for name, n in zip(EVENT_TYPES, type_counts, strict=True) if n and name in types]


def _weightless(types: Iterable[str]) -> str:
    return f"There is nothing to count: {_plural(types)} weigh 0. Raise a type weight above 0."


def _plural(types: Iterable[str]) -> str:
    return " and ".join(f"{name}s" for name in types)
