"""Data becomes encoded examples: prepared once, then trained on as often as wanted."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step, silent
from recsys.fm.features.encoder import Encoder
from recsys.fm.inputs.choosing import chosen_rows
from recsys.fm.inputs.lazy_table import EVENT_TYPE, LazyTable
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.objectives.base import Objective, objective_named
from recsys.fm.preparing.copies import first_copies
from recsys.fm.preparing.negatives import with_drawn_negatives
from recsys.fm.preparing.screening import nested_pairs, usable_fields
from recsys.fm.preparing.split import RowSplit, hold_out
from recsys.fm.report import FieldSummary, Preparation
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Features, FmSettings, Task, Training
from recsys.fm.solvers.fitting import fit_parameters
from recsys.ingest.settings import Reading

_FEWEST = {"training": 10, "validation": 2, "test": 2}  # Rows of each class.
_TINY = 100  # Rows. A table of fewer is a try-out, and the report says that its figures are rough.
_FEWEST_IF_TINY = {"training": 2, "validation": 1, "test": 1}
_ENOUGH_TO_JUDGE = 40_000  # Rows. Any more are worth more to training.
_DATES = ("month", "day")  # The latest period's dates are new, so they are features only by choice.


@dataclass(frozen=True, eq=False)
class Examples:
    task: Task
    features: Features
    reading: Reading
    encoder: Encoder
    training: EncodedRows
    validation: EncodedRows
    test: EncodedRows | None  # Later still than `validation`, for judging what was tuned on that.
    preparation: Preparation

    @property
    def objective(self) -> Objective:
        return objective_named(self.task.objective)

    def losses(self, training: Training, rows: EncodedRows, progress: Progress) -> Floats:
        """The loss of each of some held-out rows, under a model that is trained so."""
        fit = fit_parameters(self.objective, self.training, self.validation, training, progress)
        return self.objective.row_losses(rows.labels, fit.parameters.score(rows))


def prepare(
    data: FmData,
    task: Task | None = None,
    features: Features | None = None,
    progress: Progress = silent,
    test_share: float = 0,
    seeks_copies: bool = True,
) -> Examples:
    """Label, split and encode. Only the training rows shape the encoder.

    A model that goes on training needs its own split again, which may have parted copies.
    """
    progress(Step("Choosing rows"))
    (whole, task), features = labelled(data, task or Task()), features or Features()
    named = FmSettings(task=task, features=features).named_columns
    whole = whole.spelled(named)
    label = label_name(whole, task)
    names = [name for name in features.columns or default_columns(whole) if name != label]
    whole.require(*named)
    objective = objective_named(task.objective)
    source, labels, positives, n_unlabelled = _labelled(whole, task, objective, label)
    require_memory(
        source.size * (80 + 16 * len(names)),
        f"Encoding {source.size:,} rows of {len(names)} columns",
        "Sample the sessions, or choose fewer features.",
    )
    objective.check(labels, task)
    is_high = labels > labels.mean()
    parts, split = _parts(source, names, is_high, objective.sides, task, test_share, seeks_copies)

    outcomes = {f"the {objective.sides[0]} rows": is_high[split.kept]}
    if task.label is None:
        trained = source.column(label).take(split.kept)
        outcomes |= {f"{t} events": trained.is_in([t]) for t in ("order", "cart", "like")}
    fields, columns, left_out = usable_fields(
        source, list(dict.fromkeys(names)), split.kept, outcomes, features, progress
    )
    encoder, rows = Encoder(fields), {}
    for done, (part, positions) in enumerate(parts.items()):
        progress(Step("Encoding", done, len(parts)))
        encoded = encoder.encode({name: column.take(positions) for name, column in columns.items()})
        rows[part] = replace(encoded, labels=labels[positions])

    gaps = encoder.gaps({name: column.take(split.held_out) for name, column in columns.items()})
    used = rows["training"].counts > 0
    preparation = Preparation(
        label=label,
        objective=task.objective,
        positives=positives,
        rows={part: len(each) for part, each in rows.items()},
        positive_rows={part: int(each.labels.sum()) for part, each in rows.items() if positives},
        unlabelled=n_unlabelled,
        past_cutoff=source.size - sum(map(len, rows.values())),
        split=split.description,
        time_zone=source.time_zone,
        fields=[
            FieldSummary(
                name=field.name,
                kind=field.kind,
                group=source.origins.get(field.name, field.name),
                features=int(used[encoder.span(field.name)].sum()),
                **gaps[field.name],
            )
            for field in fields
        ],
        nested=nested_pairs(rows["training"], encoder.names),
        left_out={
            label: "It is the label, which is never a feature.",
            **{key: "It decides the split." for key in source.keys if key not in names},
            **{name: each.reason for name, each in left_out.items()},
        },
        leaks=[name for name, each in left_out.items() if each.cause == "leak"],
        private=[name for name, each in left_out.items() if each.cause == "private"],
        keeps_copies_together=split.keeps_copies_together,
    )
    each = rows["training"], rows["validation"], rows.get("test")
    return Examples(task, features, source.reading, encoder, *each, preparation)


def label_name(source: LazyTable, task: Task) -> str:
    if task.label is None and EVENT_TYPE not in source.readers:
        raise RecsysError(f"Name the label column. The columns are: {', '.join(source.readers)}.")
    return EVENT_TYPE if task.label is None else task.label


def default_columns(source: LazyTable) -> list[str]:
    unused = {*source.keys, *(name for name in _DATES if name not in source.readers)}
    return [name for name in source.names if name not in unused]


def _labelled(
    source: LazyTable, task: Task, objective: Objective, label: str
) -> tuple[LazyTable, Array, tuple[str, ...], int]:
    """The task's rows, their labels, the values that mean yes, and the unlabelled count."""
    outcome, chosen = source.column(label).spelled(), chosen_rows(source, task)
    kept = chosen & ~outcome.is_in([""])
    if not kept.any():
        raise RecsysError("No labelled rows are left. Loosen the filters, or raise the sample.")
    labels, positives = objective.labels(outcome, task)
    if task.positives and not positives:
        raise RecsysError("These labels are not yes or no. Name no positive values.")
    if not kept.all():
        source, labels = source.take(np.flatnonzero(kept)), labels[kept]
    if task.drawn_negatives:
        source = with_drawn_negatives(source, task)
        labels = source.column(label).is_in(positives)
    return source, labels, positives, int(chosen.sum() - kept.sum())


def _parts(
    source: LazyTable,
    names: list[str],
    is_high: Flags,
    sides: tuple[str, str],
    task: Task,
    test_share: float,
    seeks_copies: bool,
) -> tuple[dict[str, Ints], RowSplit]:
    """The rows of each part, and the split between training and validation."""
    rows, parts = np.arange(source.size), {}
    originals = cache(lambda: first_copies(source, names, is_high) if seeks_copies else None)
    if test_share:
        outer = hold_out(source, is_high, rows, test_share, task.seed, originals, sides[0])
        rows, parts["test"] = outer.kept, outer.held_out
    share = task.validation_share or float(np.clip(_ENOUGH_TO_JUDGE / len(rows), 0.1, 0.2))
    split = hold_out(source, is_high, rows, share, task.seed, originals, sides[0])
    parts = {"training": split.kept, "validation": split.held_out, **parts}
    fewest = _FEWEST_IF_TINY if source.size < _TINY else _FEWEST
    for part, positions in parts.items():
        n_high = int(is_high[positions].sum())
        count, kind = min(zip((n_high, len(positions) - n_high), sides, strict=True))
        if count < fewest[part]:
            more = (
                "count carts as positive too, " if task.label is None and kind == "positive" else ""
            )
            raise RecsysError(
                f"Too few {kind}s: the {part} rows hold {count}, and at least {fewest[part]} are "
                f"needed. Validation is {split.description}. Use more data, {more}or change the "
                "sample or the validation share."
            )
    return parts, split
