"""Turn a matrix's settings into the kernels' arguments."""

import numpy as np

from recsys.data.stats import LogStats
from recsys.data.types import EVENT_TYPES, MICROSECONDS
from recsys.sources.controls import LONGEST_SESSION, TypeWeights
from recsys.sources.covisit.index_kernel import FOREVER, Reach
from recsys.sources.covisit.kernel import CELL, RowBuffers, Selection, Weighting
from recsys.sources.covisit.settings import Matrix

DEFAULT_NEIGHBOURS = 20


def reach_of(matrix: Matrix) -> Reach:
    window = FOREVER if matrix.window is None else round(min(matrix.window * MICROSECONDS, FOREVER))
    last_events = matrix.last_events or LONGEST_SESSION
    return Reach(
        last_events=last_events,
        most_events=last_events if matrix.follows_rows else LONGEST_SESSION,
        before=window if matrix.direction == "both" and matrix.backward_weight else 0,
        after=window,
        source_types=type_bits(matrix.sources),
    )


def type_bits(types: tuple[str, ...]) -> int:
    return sum(1 << code for code, name in enumerate(EVENT_TYPES) if name in types)


def target_weights(matrix: Matrix, type_weights: TypeWeights) -> tuple[float, ...]:
    """What an event of each type is worth as the second of a pair."""
    return tuple(
        (weight if matrix.weight_by_type else 1.0) * (name in matrix.targets)
        for name, weight in zip(EVENT_TYPES, type_weights.by_code(), strict=True)
    )


def weighting_of(
    matrix: Matrix, type_weights: TypeWeights, time_range: tuple[int, int]
) -> Weighting:
    """`matrix.age_half_life` must be set where age decays."""
    oldest, newest = time_range
    by_type = np.array(target_weights(matrix, type_weights))
    steps = np.arange(1 << 14, dtype=np.int16) << 2 >> 2  # 0, 1, …, then …, -2, -1
    backward = matrix.backward_weight if matrix.direction == "both" else 1.0
    by_step = np.maximum(1.0, abs(steps)) ** -matrix.gap_decay * np.where(steps < 0, backward, 1)
    by_mark = np.outer(by_step, by_type).ravel()
    time_decay = _halvings(matrix.time_half_life)
    counted = np.flatnonzero(by_type)
    has_rivals = matrix.once_per_session and len(set(by_type[counted])) > 1
    return Weighting(
        is_flat=bool((by_mark == 1).all() and not time_decay),
        once_per_session=matrix.once_per_session,
        rival_types=int(sum(1 << counted)) if has_rivals and not matrix.follows_rows else 0,
        by_mark=by_mark,
        by_length=np.maximum(1.0, np.arange(LONGEST_SESSION + 1)) ** -matrix.length_decay,
        time_decay=time_decay,
        age_decay=_halvings(matrix.age_half_life) if matrix.age == "decay" else 0.0,
        age_rise=3 / max(1, newest - oldest) if matrix.age == "rising" else 0.0,
        oldest=oldest,
        newest=newest,
    )


def needs_stats(matrix: Matrix) -> bool:
    return matrix.ties == "popular" or matrix.normalisation in ("cosine", "lift")


def selection_of(matrix: Matrix, stats: LogStats | None) -> Selection:
    """`stats` may be None unless the matrix `needs_stats`."""
    row_scale = column_scale = np.empty(0)
    by_popularity = rank = np.empty(0, np.int32)
    if stats and matrix.normalisation == "cosine":
        row_scale = column_scale = np.maximum(stats.sessions, 1) ** -0.5
    if stats and matrix.normalisation == "lift":
        column_scale = 1 / np.maximum(stats.sessions, 1)
        row_scale = stats.n_sessions * column_scale
    if stats and matrix.ties == "popular":
        by_popularity, rank = stats.by_popularity, stats.popularity_rank
    keep = matrix.neighbours or DEFAULT_NEIGHBOURS
    sums_to_one = matrix.normalisation == "probability"
    sharpness = float(matrix.sharpness or 0)
    return Selection(keep, sums_to_one, row_scale, column_scale, by_popularity, rank, sharpness)


def new_row_buffers(n_items: int, selection: Selection | None = None) -> RowBuffers:
    cells = np.zeros(n_items, CELL)
    if selection and len(selection.popularity_rank):
        cells["popularity_rank"] = selection.popularity_rank
    return RowBuffers(cells, np.empty(n_items + 1, np.int32), np.empty(n_items, np.int64))


def _halvings(half_life: float | None) -> float:
    return 0.0 if half_life is None else 1 / max(1.0, half_life * MICROSECONDS)
