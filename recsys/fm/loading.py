"""Open a saved model, and check it: kernels check no bounds, and pages trust its report."""

import math
from pathlib import Path

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.files import damage_as, expect, expect_array
from recsys.data.catalogue import Catalogue
from recsys.data.ids import unpack
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.fields import AnyField, Bins, Categories
from recsys.fm.features.lists import SEPARATORS, ValueLists
from recsys.fm.model import CHECKPOINT, FORMAT, FmModel
from recsys.fm.report import FmReport
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.fitting import solver_of
from recsys.ingest.settings import Reading


def load_fm(path: str | Path) -> FmModel:
    """Read a saved factorization machine. No code in the file is ever run.

    Args:
        path: A file from the model's `save`, from `recsys fm train`, or from the page.
    """
    header, arrays = FORMAT.load(Path(path))
    with damage_as(f"{Path(path).name} is a damaged {FORMAT.kind}. Train it again."):
        encoder = Encoder.from_plain(header["fields"], arrays)
        report = FmReport.model_validate(header["report"])
        settings = FmSettings.model_validate(header["settings"])
        reading = Reading.model_validate(known) if (known := header["reading"]) else None
        _check_fields(encoder, arrays["counts"], report)
        _check_report(report, settings)
        reached = {"epoch": report.epoch, "curve": report.curve}
        fit, checkpoint = Fit.from_stored(arrays, report.training, "", **reached), None
        if f"{CHECKPOINT}weights" in arrays:
            checkpoint = Fit.from_stored(arrays, report.training, CHECKPOINT, **reached)
        expect(len(fit.parameters.weights) == encoder.n_features)
        items = None
        if "item_names" in arrays:
            items = Catalogue(unpack(arrays["item_ids"]), unpack(arrays["item_names"]))
            items.check()
    return FmModel(settings, reading, encoder, fit, checkpoint, arrays["counts"], report, items)


def _check_fields(encoder: Encoder, counts: Ints, report: FmReport) -> None:
    """They are sound and are the report's, and every row that it learned has a feature in each."""
    preparation, names = report.preparation, encoder.names
    expect(
        0 < len(names) == len(set(names)),
        all(map(_is_sound, encoder.fields)),
        [field.name for field in preparation.fields] == names,
        set(preparation.leaks) <= preparation.left_out.keys(),
        {name for pair in preparation.nested for name in pair} <= set(names),
    )
    expect_array(counts, np.int64, [encoder.n_features], low=0)
    totals = np.add.reduceat(counts, encoder.offsets[:-1])
    for field, total in zip(encoder.fields, totals, strict=True):
        has_one_each = type(field) is Categories or (isinstance(field, Bins) and not field.knots)
        expect(total == report.learned_rows if has_one_each else total > 0)


def _check_report(report: FmReport, settings: FmSettings) -> None:
    preparation, used, objective = report.preparation, report.training, report.objective
    Reading(time_zone=preparation.time_zone)
    curves = {f"{part}_{name}" for part in ("training", "validation") for name in objective.curves}
    for quality in filter(None, (report.model, report.linear, report.lightgbm, report.base_rate)):
        expect(quality.figures.keys() == objective.measures.keys())
        expect(quality.charts.keys() <= objective.charts.keys())
    expect(
        preparation.objective == settings.task.objective,
        {"training", "validation"} <= preparation.rows.keys(),
        preparation.positive_rows.keys() == preparation.rows.keys() or not preparation.positives,
        all(0 < n < preparation.rows[part] for part, n in preparation.positive_rows.items()),
        all(point.keys() >= curves for point in report.curve),
        0 < report.epoch < 1e9 and report.epoch in [point["epoch"] for point in report.curve],
        None not in (used.learning_rate, used.factor_penalty) or not solver_of(used).trials,
        None not in (used.factors, used.optimiser),
        settings.training.factors in (None, used.factors),
        all(getattr(report, rival) for rival in report.gains),
    )


def _is_sound(field: AnyField) -> bool:
    if isinstance(field, ValueLists) and not (
        field.separator in SEPARATORS and 0 <= field.largest_amount < math.inf
    ):
        return False
    if isinstance(field, Categories):
        is_count = type(field.n_common) is int and 0 <= field.n_common <= len(field.seen)
        return is_count and not field.seen.null_count
    if isinstance(field, Bins):
        numbers, knots = field.edges, field.knots or []
        is_usable = numbers == sorted(numbers) and knots == sorted(set(knots))
        is_usable &= not knots or len(knots) == len(numbers) + 1 > 1
        numbers = numbers + knots
    else:
        numbers, is_usable = [field.mean, field.deviation], field.deviation > 0
    return is_usable and field.mark in (".", ",") and all(map(math.isfinite, numbers))
