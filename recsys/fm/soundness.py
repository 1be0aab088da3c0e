"""Checks of a saved model. Kernels check no bounds, and pages trust its report.

Each raises some error at the first fault.
"""

import math
from collections.abc import Mapping

import numpy as np

from recsys.core.arrays import Array, Ints
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.fields import AnyField, Bins, Categories
from recsys.fm.parameters import Parameters
from recsys.fm.report import FmReport
from recsys.fm.settings import FmSettings
from recsys.ingest.settings import Reading

_LARGEST = {"": 1e12, "squared_": 1e37}  # Beyond these, scores or steps overflow.
_MEASURES = {f"{part}_{name}" for part in ("training", "validation") for name in ("loss", "auc")}


def check_report(report: FmReport, settings: FmSettings, encoder: Encoder) -> None:
    """The fields are sound, and are those that the report speaks of."""
    preparation, used, names = report.preparation, report.training, encoder.names
    Reading(time_zone=preparation.time_zone)
    _require(
        0 < len(names) == len(set(names)),
        all(map(_is_sound, encoder.fields)),
        [field.name for field in preparation.fields] == names,
        {name for pair in preparation.nested for name in pair} <= set(names),
        {"training", "validation"} <= preparation.rows.keys(),
        all(0 < preparation.positive_rows[part] < n for part, n in preparation.rows.items()),
        all(point.keys() >= _MEASURES for point in report.curve),
        0 < report.epoch < 1e9 and report.epoch in [point["epoch"] for point in report.curve],
        None not in (used.learning_rate, used.factor_penalty),
        used.factors == settings.training.factors,
    )


def sound_counts(arrays: Mapping[str, Array], report: FmReport, encoder: Encoder) -> Ints:
    """Every training row has one feature in each field."""
    counts = arrays["counts"]
    _require(counts.dtype == np.int64, counts.shape == (encoder.n_features,))
    totals = np.add.reduceat(counts, encoder.offsets[:-1])
    _require(counts.min() >= 0, (totals == report.preparation.rows["training"]).all())
    return counts


def sound_parameters(
    arrays: Mapping[str, Array], prefix: str, shape: tuple[int, int]
) -> Parameters:
    bias, weights, factors = parts = [arrays[prefix + n] for n in ("bias", "weights", "factors")]
    _require(
        [part.shape for part in parts] == [(1,), shape[:1], shape],
        all(part.dtype == np.float32 for part in parts),
        all((np.abs(part) < _LARGEST[prefix]).all() for part in parts),
    )
    return Parameters.of(bias.item(), weights, factors)


def _is_sound(field: AnyField) -> bool:
    if isinstance(field, Categories):
        is_count = type(field.n_common) is int and 0 <= field.n_common <= len(field.seen)
        return is_count and not field.seen.null_count
    if isinstance(field, Bins):
        numbers, is_usable = field.edges, field.edges == sorted(field.edges)
    else:
        numbers, is_usable = [field.mean, field.deviation], field.deviation > 0
    return is_usable and field.mark in (".", ",") and all(map(math.isfinite, numbers))


def _require(*facts: object) -> None:
    if not all(facts):
        raise ValueError
