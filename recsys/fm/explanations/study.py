"""The feature study: train again with groups of features added or left out."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal

import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.fm.objectives.metrics import auc, base_rate_loss, log_loss
from recsys.fm.preparing.examples import Examples
from recsys.fm.settings import Training
from recsys.fm.solvers.descent import fit_parameters

Method = Literal["add", "leave out"]
FieldGroups = Mapping[str, Sequence[str]]
"""A name for each group of fields."""


def study_features(
    examples: Examples,
    training: Training | None = None,
    method: Method = "add",
    groups: FieldGroups | None = None,
    progress: Progress = silent,
) -> pa.Table:
    """One row per group, with the validation AUC and log loss of a model trained for it.

    "add" takes the groups in order, and `gain` is the AUC that each adds to those before it.
    "leave out" drops one at a time, and `gain` is the AUC that is lost without it.
    """
    groups, names = groups or examples.preparation.groups, examples.encoder.names
    if unknown := {name for fields in groups.values() for name in fields} - set(names):
        raise RecsysError(f"The model has no field {min(unknown)!r}. It has: {', '.join(names)}.")
    order = list(groups)
    choices = [order[: size + 1] for size in range(len(order))]
    if method == "leave out":
        choices = [order, *([other for other in order if other != group] for group in order)]

    def measure(done: int, chosen: list[str]) -> tuple[float, float]:
        fields = sorted({names.index(name) for group in chosen for name in groups[group]})
        rows, validation = (r.keep_fields(fields) for r in (examples.training, examples.validation))
        if not fields:
            return 0.5, base_rate_loss(rows.labels, validation.labels)
        step = Step("Studying features", done, len(choices))
        result = fit_parameters(rows, validation, training, lambda _: progress(step))
        scores = result.parameters.score(validation)
        return auc(validation.labels, scores), log_loss(validation.labels, scores)

    aucs, losses = map(list, zip(*(measure(*choice) for choice in enumerate(choices)), strict=True))
    if method == "leave out":
        with_all, _ = aucs.pop(0), losses.pop(0)
        gains = [with_all - without for without in aucs]
    else:
        gains = [after - before for before, after in pairwise([0.5, *aucs])]
    return pa.table({"group": order, "auc": aucs, "log_loss": losses, "gain": gains})
