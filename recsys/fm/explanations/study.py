"""The feature study: train again with groups of features added or left out."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.fm.preparing.examples import Examples
from recsys.fm.settings import Training

Method = Literal["add", "leave out"]
FieldGroups = Mapping[str, Sequence[str]]
"""A name for each group of fields."""


def study_features(
    examples: Examples,
    training: Training = Training(),
    method: Method = "add",
    groups: FieldGroups | None = None,
    progress: Progress = silent,
) -> pa.Table:
    """One row per group, with the objective's headline measure and loss for a model trained for it.

    "add" takes the groups in order, and `gain` is what each adds to the headline measure.
    "leave out" drops one at a time, and `gain` is what is lost without it.
    """
    if method not in get_args(Method):
        raise RecsysError(f"There is no method {method!r}. Choose 'add' or 'leave out'.")
    groups, names = groups or examples.preparation.groups, examples.encoder.names
    if unknown := {name for fields in groups.values() for name in fields} - set(names):
        raise RecsysError(f"The model has no field {min(unknown)!r}. It has: {', '.join(names)}.")
    order = list(groups)
    choices = [order[:size] for size in range(len(order) + 1)]
    if method == "leave out":
        choices = [order, *([other for other in order if other != group] for group in order)]

    objective = examples.objective
    shown = list(dict.fromkeys((objective.headline, objective.loss)))

    def measured(done: int, chosen: list[str]) -> dict[str, float]:
        fields = sorted({names.index(name) for group in chosen for name in groups[group]})
        step, judged = Step("Studying features", done, len(choices)), examples.judged
        scores = examples.scores_with(fields, training, lambda _: progress(step))
        return {n: objective.measures[n].of(judged.labels, scores, judged.weights) for n in shown}

    reference, *results = (measured(*choice) for choice in enumerate(choices))
    figures = np.array([each[objective.headline] for each in (reference, *results)])
    gains = figures[0] - figures[1:] if method == "leave out" else np.diff(figures)
    sign = 1 if objective.measures[objective.headline].is_better_high else -1
    columns = {name: [each[name] for each in results] for name in shown}
    return pa.table({"group": order, **columns, "gain": sign * gains})
