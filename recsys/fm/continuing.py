"""Carry what a model has learned over to more rows: the held-out ones, or next week's."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.fields import OTHER
from recsys.fm.inputs.tables import FmData
from recsys.fm.model import FmModel
from recsys.fm.parameters import Parameters
from recsys.fm.preparing.examples import Examples, prepare
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.base import MANY_ROWS, Fit
from recsys.fm.solvers.fitting import fit_parameters


def examples_for(
    data: FmData, settings: FmSettings, progress: Progress, start: FmModel | None
) -> Examples:
    """The examples that `start` was trained on, if this is its data; else others in its fields."""
    task, features = settings.task, settings.features
    if not start:
        return prepare(data, task, features, progress)
    was = start.report.preparation
    if not was.is_carried_over:
        examples = prepare(data, task, features, progress, seeks_copies=was.keeps_copies_together)
        if learned_from(start, examples):
            return examples
    if features != start.settings.features:
        raise RecsysError("Training can only continue with the same features. Train a new model.")
    return prepare(data, task, features, progress, known=(start.encoder, was))


def learned_from(model: FmModel, examples: Examples) -> bool:
    """Whether these examples hold out the very rows that the model's did."""
    was, now = model.report.preparation, examples.preparation
    encoder, rows = examples.whole if model.checkpoint else (examples.encoder, examples.training)
    return (
        was.fingerprint in (None, now.fingerprint)
        and (was.label, was.time_zone) == (now.label, now.time_zone)
        and was.positive_rows.get("training") == now.positive_rows.get("training")
        and np.array_equal(model.counts, encoder.counts(rows))
        and model.encoder.has_features_of(encoder)
    )


def first_fit(start: FmModel, examples: Examples) -> tuple[Fit, bool]:
    """Where training goes on from, and whether that may have learned from the held-out rows."""
    was, now = start.report.preparation, examples.preparation
    if type(start.objective) is not type(examples.objective) or not now.asks_the_same_as(was):
        raise RecsysError("Training can only continue with the same label. Train a new model.")
    if learned_from(start, examples):
        return start.checkpoint or start.fit, start.report.may_have_seen
    if not now.is_carried_over:
        raise RecsysError("These rows were prepared for another model. Train a new one.")
    is_later = (now.first_judged or -math.inf) > (was.last_time or math.inf)
    fit = _carried(start.fit, start.encoder, examples.encoder)
    prior = _prior(fit.draws, start.encoder, examples.encoder) if fit.draws[1:] else None
    return replace(fit, epoch=0, prior=prior), not is_later


def refit(
    examples: Examples, judged: Fit, done: float, start: FmModel | None, progress: Progress
) -> Fit:
    """Train on every row as `judged` was trained on some, from the epoch that was `done`."""
    encoder, rows = examples.whole
    if not start and _is_brief(examples, judged):
        is_new = np.ones(len(rows), bool)
        is_new[examples.positions["training"]] = False
        once = judged.training.replace(epochs=1)
        known = replace(_carried(judged, examples.encoder, encoder), epoch=0)
        return fit_parameters(examples.objective, rows.take(is_new), None, once, progress, known)
    first = _carried(start.fit, start.encoder, encoder) if start else None
    first = first and replace(first, epoch=done, prior=judged.prior)
    if first and start and start.checkpoint and judged.epoch == done:
        return first
    last = judged.epoch if judged.epoch > done else math.ceil(done) + 1
    training, reached = judged.training.replace(epochs=math.ceil(last) - math.ceil(done)), [0.0]

    def watch(step: Step) -> None:
        reached[0] = float(step.point["epoch"]) if step.point else 0
        progress(step)

    def is_over() -> bool:
        return reached[0] >= last

    return fit_parameters(examples.objective, rows, None, training, watch, first, is_over)


def _is_brief(examples: Examples, judged: Fit) -> bool:
    """Whether steps met each row only once or twice. A pass over the others then does as well."""
    return len(examples.training) >= MANY_ROWS and 1 <= judged.epoch <= 2 and not judged.draws


def _carried(fit: Fit, old: Encoder, encoder: Encoder) -> Fit:
    """For an encoder with the same fields and more values. New ones start as rare ones."""
    sources, is_new = [], []
    for field in encoder.fields:
        span = old.span(field.name)
        slots = np.arange(field.size)
        is_new.append(slots >= span.stop - span.start)
        sources.append(span.start + np.where(is_new[-1], OTHER, slots))
    source = np.concatenate(sources)

    def moved(each: Parameters) -> Parameters:
        return Parameters.of(each.bias[0], each.weights[source], each.factors.take(source, 0))

    if squares := fit.squares and moved(fit.squares):
        squares.weights[np.concatenate(is_new)] = squares.factors[np.concatenate(is_new)] = 0
    draws = tuple(map(moved, fit.draws))
    return replace(fit, parameters=moved(fit.parameters), squares=squares, draws=draws, curve=[])


def _prior(
    draws: Sequence[Parameters], old: Encoder, new: Encoder
) -> tuple[Parameters, Parameters]:
    """A sampler forgets where it began, so what it knew must become its prior.

    Factors drift, so only the later draws count. A new value may be like any in its field.
    """
    numbers = np.array(
        [np.column_stack([d.factors, d.weights]) for d in draws[(len(draws) - 1) // 2 :]]
    )
    means, deviations = numbers.mean(axis=0), numbers.std(axis=0, ddof=1)
    for name, field in zip(new.names, old.fields, strict=True):
        span = new.span(name)
        deviations[span][field.size :] = numbers[:, span][:, : field.size].std(axis=(0, 1))
    mean, deviation = (Parameters.of(0, each[:, -1], each[:, :-1]) for each in (means, deviations))
    return mean, deviation
