"""Data becomes encoded examples: prepared once, then trained on as often as wanted."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints
from recsys.core.errors import RecsysError
from recsys.core.memo import Memo
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import in_threads, mapped_ahead
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.fields import AnyField
from recsys.fm.features.kinds import grown
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import TIME_PARTS
from recsys.fm.inputs.lazy_table import EVENT_TYPE, LazyTable
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.objectives.base import Objective, objective_named
from recsys.fm.preparing.copies import first_copies
from recsys.fm.preparing.labelling import LabelledRows, label_name, labelled_rows
from recsys.fm.preparing.leaks import copy_in, leak_in
from recsys.fm.preparing.screening import nested_pairs, plainly_unusable, usable_fields
from recsys.fm.preparing.split import RowSplit, hold_out
from recsys.fm.report import FieldSummary, Preparation
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Features, FmSettings, Task, Training
from recsys.fm.solvers.fitting import fit_parameters

_FEWEST = {"training": 10, "validation": 2, "test": 2}  # Rows of each class.
_TINY = 100  # Rows. A table of fewer is a try-out, and the report says that its figures are rough.
_FEWEST_IF_TINY = {"training": 2, "validation": 1, "test": 1}
_ENOUGH_TO_JUDGE = 40_000  # Rows. Any more are worth more to training.
_DATES = ("month", "day")  # The latest period's dates are new, so they are features only by choice.


@dataclass(frozen=True, eq=False)
class Examples:
    task: Task
    features: Features
    labelled: LabelledRows
    columns: Mapping[str, Column]  # Of all those rows, for each field.
    positions: Mapping[str, Ints]  # Each part's rows among them.
    groups: Ints  # For each judged row, a number that it shares with its session or its copies.
    encoder: Encoder
    training: EncodedRows
    validation: EncodedRows  # Chooses the settings.
    test: EncodedRows | None  # Later still, and chooses nothing. A small table may have none.
    preparation: Preparation

    @property
    def judged_part(self) -> str:
        return self.preparation.judged_part

    @property
    def judged(self) -> EncodedRows:
        return self.test or self.validation

    @cached_property
    def memo(self) -> Memo:
        return Memo()

    @cached_property
    def whole(self) -> tuple[Encoder, EncodedRows]:
        """Every row, under an encoder that knows the held-out rows' values too."""
        encoder = _grown(self.encoder, self.columns, self.labelled.source, self.features)
        return encoder, self.labelled.encoded(encoder, self.columns)

    def scores_with(self, fields: Sequence[int], training: Training, progress: Progress) -> Floats:
        """Of the judged rows, by a model that is trained on only some of the fields."""
        if not fields:
            base_rate = self.objective.constant_score(self.training.labels, self.training.weights)
            return np.full(len(self.judged), base_rate)
        rows, watched = (each.keep_fields(fields) for each in (self.training, self.validation))
        fit = fit_parameters(self.objective, rows, watched, training, progress)
        return fit.parameters.score(self.judged.keep_fields(fields))

    @property
    def objective(self) -> Objective:
        return objective_named(self.task.objective)

    def losses(self, training: Training, rows: EncodedRows, progress: Progress) -> Floats:
        """The loss of each of some held-out rows, under a model that is trained so."""
        fit = fit_parameters(self.objective, self.training, self.validation, training, progress)
        losses = self.objective.row_losses(rows.labels, fit.parameters.score(rows))
        return losses if rows.weights is None else losses * rows.weights / rows.weights.mean()


def prepare(
    data: FmData,
    task: Task | None = None,
    features: Features | None = None,
    progress: Progress = silent,
    test_share: float = 0,
    seeks_copies: bool = True,
    known: tuple[Encoder, Preparation] | None = None,
) -> Examples:
    """Label, split and encode. Only the training rows shape the encoder.

    A model that goes on training needs its own split again, which may have parted copies. One that
    goes on with other rows gives its fields as `known`, which then only gain values.
    """
    progress(Step("Choosing rows"))
    (whole, task), features = labelled(data, task or Task()), features or Features()
    named = FmSettings(task=task, features=features).named_columns
    named += known[0].names if known else []
    whole = whole.spelled(named)
    label, objective = label_name(whole, task), objective_named(task.objective)
    names = known[0].names if known else features.columns or default_columns(whole, task)
    names = [name for name in dict.fromkeys(names) if name not in (label, task.weight)]
    whole.require(*named)
    chosen = labelled_rows(whole, task)
    source, labels = chosen.source, chosen.labels
    objective.check(labels, task)
    require_memory(
        source.size * (80 + 24 * len(names)),
        f"Encoding {source.size:,} rows of {len(names)} columns",
        "Sample the sessions, or choose fewer features.",
    )
    is_high = labels > labels.mean()
    left_out = {} if known else plainly_unusable(source, names, features)
    wanted = [name for name in names if name not in left_out]
    read = in_threads(source.column, wanted, "Reading columns", progress)
    columns = dict(zip(wanted, read, strict=True))
    originals = cache(partial(first_copies, columns, is_high)) if seeks_copies else lambda: None
    parts, split, judging = _parts(source, is_high, objective.sides, task, test_share, originals)

    if known:
        encoder = _grown(known[0], columns, source, features)
    else:
        leaks = _leak_finder(chosen, label, objective, split.kept)
        fields, unusable = usable_fields(source, columns, split.kept, leaks, features, progress)
        unusable |= left_out
        left_out = {name: unusable[name] for name in names if name in unusable}
        if not fields:
            reasons = "".join(f" {name}: {each.reason}" for name, each in left_out.items())
            raise RecsysError(f"No column is left to learn from.{reasons} Choose other features.")
        encoder, columns = Encoder(fields), {field.name: columns[field.name] for field in fields}
    progress(Step("Encoding"))
    encoded = chosen.encoded(encoder, columns)
    rows = dict(zip(parts, mapped_ahead(encoded.take, parts.values()), strict=True))

    gaps = encoder.gaps({name: column.take(split.held_out) for name, column in columns.items()})
    trained, judged = rows["training"], parts.get("test", split.held_out)
    preparation = Preparation(
        label=label,
        objective=task.objective,
        positives=chosen.positives,
        rows={part: len(each) for part, each in rows.items()},
        positive_rows={p: int(r.labels.sum()) for p, r in rows.items() if chosen.positives},
        unlabelled=chosen.n_unlabelled,
        past_cutoff=source.size - sum(map(len, rows.values())),
        split=split.description,
        test_split=judging,
        time_zone=source.time_zone,
        fields=[
            FieldSummary(
                name=field.name,
                kind=field.kind,
                group=source.origins.get(field.name, field.name),
                features=np.count_nonzero(trained.counts[encoder.span(field.name)]),
                **gaps[field.name],
            )
            for field in encoder.fields
        ],
        nested=nested_pairs(trained, encoder.fields),
        left_out={
            **(known[1].left_out if known else {}),
            label: "It is the label, which is never a feature.",
            **({task.weight: "It weighs the rows."} if task.weight else {}),
            **{key: "It decides the split." for key in source.keys if key not in names},
            **{name: each.reason for name, each in left_out.items()},
        },
        leaks=[name for name, each in left_out.items() if each.cause == "leak"],
        private=[name for name, each in left_out.items() if each.cause == "private"],
        keeps_copies_together=split.keeps_copies_together,
        fingerprint=zlib.crc32(trained.labels.data, zlib.crc32(trained.features.data)),
        first_judged=None if source.time is None else int(source.time[judged].min()),
        last_time=None if source.time is None else int(source.time.max()),
        is_carried_over=known is not None,
    )
    groups = originals() if split.keeps_copies_together else source.session
    groups = judged if groups is None else groups[judged]
    each = trained, rows["validation"], rows.get("test")
    return Examples(task, features, chosen, columns, parts, groups, encoder, *each, preparation)


def default_columns(source: LazyTable, task: Task) -> list[str]:
    is_ranking = objective_named(task.objective).is_pairwise
    # Given hours and weekdays, a ranking learns by heart what happened to sell in each.
    times = TIME_PARTS if is_ranking else _DATES
    unused = {*source.keys, *(name for name in times if name not in source.readers)}
    unused |= set(() if is_ranking else source.optional)
    return [name for name in source.names if name not in unused]


def _grown(
    encoder: Encoder, columns: Mapping[str, Column], source: LazyTable, features: Features
) -> Encoder:
    def of(field: AnyField) -> AnyField:
        return grown(field, columns[field.name], source.session, features)

    return Encoder(list(mapped_ahead(of, encoder.fields)))


def _leak_finder(
    chosen: LabelledRows, label: str, objective: Objective, trained: Ints
) -> Callable[[AnyField, Column], str | None]:
    if objective.is_amount:
        return partial(copy_in, amounts=chosen.labels[trained])
    outcomes = {f"the {objective.sides[0]} rows": chosen.labels[trained]}
    if label == EVENT_TYPE:
        kinds = chosen.source.column(label).take(trained)
        outcomes |= {f"{t} events": kinds.is_in([t]) for t in ("order", "cart", "like")}
    return partial(leak_in, outcomes=outcomes)


def _parts(
    source: LazyTable,
    is_high: Flags,
    sides: tuple[str, str],
    task: Task,
    test_share: float,
    originals: Callable[[], Ints | None],
) -> tuple[dict[str, Ints], RowSplit, str]:
    """The rows of each part, the split that leaves the training rows, and the test rows in words.

    Without a `test_share`, the test rows are half of those that this split holds out.
    """
    rows, fewest = np.arange(source.size), _FEWEST_IF_TINY if source.size < _TINY else _FEWEST

    def cut(rows: Ints, share: float, unit: str = "") -> RowSplit:
        return hold_out(source, is_high, rows, share, task.seed, originals, sides[0], unit)

    def rarer_side(positions: Ints) -> tuple[int, str]:
        n_high = int(is_high[positions].sum())
        return min(zip((n_high, len(positions) - n_high), sides, strict=True))

    outer = cut(rows, test_share) if test_share else None
    rows = outer.kept if outer else rows
    split = cut(
        rows, task.validation_share or float(np.clip(_ENOUGH_TO_JUDGE / len(rows), 0.1, 0.2))
    )
    parts = {"training": split.kept, "validation": split.held_out}
    parts |= {"test": outer.held_out} if outer else {}
    for part, positions in parts.items():
        count, kind = rarer_side(positions)
        if count < fewest[part]:
            more = (
                "count carts as positive too, " if task.label is None and kind == "positive" else ""
            )
            raise RecsysError(
                f"Too few {kind}s: the {part} rows hold {count}, and at least {fewest[part]} are "
                f"needed. Validation is {split.description}. Use more data, {more}or change the "
                "sample or the validation share."
            )
    if outer:
        return parts, split, outer.description
    halves = cut(split.held_out, 0.5, "held-out ")
    if min(rarer_side(half)[0] for half in (halves.kept, halves.held_out)) < fewest["test"]:
        return parts, split, ""
    return parts | {"validation": halves.kept, "test": halves.held_out}, split, halves.description
