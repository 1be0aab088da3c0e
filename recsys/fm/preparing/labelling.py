"""The rows that a task is about, each with its label and its weight."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from recsys.core.arrays import Array, Floats
from recsys.core.errors import RecsysError
from recsys.fm.features.encoder import Encoder
from recsys.fm.inputs.choosing import chosen_rows
from recsys.fm.inputs.columns import Column, decimal_mark, parse_numbers
from recsys.fm.inputs.lazy_table import EVENT_TYPE, LazyTable
from recsys.fm.inputs.questions import outcome_name
from recsys.fm.objectives.base import objective_named
from recsys.fm.preparing.negatives import with_drawn_negatives
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Task


@dataclass(frozen=True, eq=False)
class LabelledRows:
    source: LazyTable
    labels: Array
    weights: Floats | None  # Their mean is 1.
    positives: tuple[str, ...]  # The values that mean yes.
    n_unlabelled: int
    is_paired: bool

    def encoded(self, encoder: Encoder, columns: Mapping[str, Column]) -> EncodedRows:
        return replace(
            encoder.encode(columns),
            labels=self.labels,
            weights=self.weights,
            is_paired=self.is_paired,
        )


def label_name(source: LazyTable, task: Task) -> str:
    if task.question != "event":
        return outcome_name(task)
    if task.label is None and EVENT_TYPE not in source.readers:
        raise RecsysError(f"Name the label column. The columns are: {', '.join(source.readers)}.")
    return EVENT_TYPE if task.label is None else task.label


def labelled_rows(source: LazyTable, task: Task) -> LabelledRows:
    """Rows without a label, or of no weight, are left out."""
    objective, label = objective_named(task.objective), label_name(source, task)
    outcome, chosen = source.column(label).spelled(), chosen_rows(source, task)
    kept = chosen & ~outcome.is_in([""])
    n_unlabelled = int(chosen.sum() - kept.sum())
    if (weights := _weights(source, task, kept) if task.weight else None) is not None:
        kept &= weights > 0
    if not kept.any():
        raise RecsysError("No labelled rows are left. Loosen the filters, or raise the sample.")
    # Only the amounts that are used need be numbers, but any row may show how a yes is spelled.
    labels, positives = objective.labels(
        outcome.take(kept) if objective.is_amount else outcome, task
    )
    if objective.is_pairwise and not (kept := kept & labels).any():
        raise RecsysError("No event is of the positive types. Choose others.")
    labels = labels if objective.is_amount else labels[kept]
    if task.positives and not positives:
        raise RecsysError("These labels are not yes or no. Name no positive values.")
    if not kept.all():
        source = source.take(np.flatnonzero(kept))
    if task.drawn_negatives or objective.is_pairwise:
        source = with_drawn_negatives(source, task, objective.is_pairwise)
        labels = source.column(label).is_in(positives)
    weights = None if weights is None else weights[kept] / weights[kept].mean()
    return LabelledRows(source, labels, weights, positives, n_unlabelled, objective.is_pairwise)


def _weights(source: LazyTable, task: Task, kept: Array) -> Floats:
    if task.drawn_negatives or objective_named(task.objective).is_pairwise:
        raise RecsysError("Random negatives have no weight. Leave out the one or the other.")
    column = source.column(str(task.weight))
    weights: Floats = parse_numbers(column.values, decimal_mark(column.values))[column.codes]
    if len(unfit := np.flatnonzero(kept & ~(weights >= 0))):
        raise RecsysError(
            f"A weight is a number from 0 up, and {task.weight!r} holds "
            f"'{column.at(unfit[0]) or '':.40}'. Mend those rows, or drop them."
        )
    # A share too small for float32 counts as none.
    return np.where(weights > 1e-12 * weights[kept].max(initial=0), weights, 0)
