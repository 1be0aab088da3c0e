"""A hold-out as files, for models that are fitted elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.core.files import as_path, write_text, writing
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended
from recsys.data.log import EventLog
from recsys.export.tables import write_table
from recsys.ingest.read import LogLike
from recsys.scoring.holdout import hold_out
from recsys.scoring.label_files import label_lines
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split

SPLIT_FILES = ("train.parquet", "test.parquet", "labels.jsonl")
_EVENTS_AT_ONCE = 200_000


def write_split(
    log: LogLike,
    folder: str | Path,
    *,
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
) -> Split:
    """Write what `hold_out` gives as train.parquet, test.parquet and labels.jsonl, and return it.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        folder: Where the files go. It is made if it does not exist.
        holdout: Which sessions are held out.
        goal: Who the lists are for, and which labels count.
        progress: Is called with each step, and may raise to stop.
    """
    folder, goal = as_path(folder), Goal.model_validate(goal)
    split = attended(lambda _: hold_out(log, holdout, goal), Step("Holding out"), progress)
    lines = attended(
        lambda _: "".join(label_lines(split.labels, goal)), Step("Holding out", 1), progress
    )
    with writing(folder):
        folder.mkdir(exist_ok=True)
    train, test, labels = (folder / name for name in SPLIT_FILES)
    write_table(_tables(split.train, progress), train)
    write_table(_tables(split.visible, progress), test)
    write_text(labels, lines)
    return split


def _tables(log: EventLog, progress: Progress) -> Iterator[pa.Table]:
    step = Step("Writing rows")
    # Once for all parts, each of which would gather the whole of a column anew.
    columns = attended(lambda _: {n: c() for n, c in log.event_columns.items()}, step, progress)
    log = replace(log, event_columns={name: partial(columns.get, name) for name in columns})
    starts = np.searchsorted(log.offsets, np.arange(0, len(log), _EVENTS_AT_ONCE))
    for start, stop in pairwise(np.unique(np.append(starts, log.n_sessions)).tolist()):
        progress(Step(step.stage, start, log.n_sessions))
        yield pa.Table.from_pandas(log.session_range(start, stop).to_frame(), preserve_index=False)
