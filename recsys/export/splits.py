"""A hold-out as files, for models that are fitted elsewhere."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.core.files import as_path, write_text, writing
from recsys.data.log import EventLog
from recsys.export.tables import write_table
from recsys.ingest.read import LogLike
from recsys.scoring.holdout import hold_out
from recsys.scoring.label_files import label_lines
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split

SPLIT_FILES = ("train.parquet", "test.parquet", "labels.jsonl")
_EVENTS_AT_ONCE = 2_000_000


def write_split(
    log: LogLike, folder: str | Path, *, holdout: Holdout = Holdout(), goal: Goal = Goal()
) -> Split:
    """Write what `hold_out` gives as train.parquet, test.parquet and labels.jsonl, and return it.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        folder: Where the files go. It is made if it does not exist.
        holdout: Which sessions are held out.
        goal: Who the lists are for, and which labels count.
    """
    folder, goal = as_path(folder), Goal.model_validate(goal)
    split = hold_out(log, holdout, goal)
    with writing(folder):
        folder.mkdir(exist_ok=True)
    train, test, labels = (folder / name for name in SPLIT_FILES)
    write_table(_tables(split.train), train)
    write_table(_tables(split.visible), test)
    write_text(labels, "".join(label_lines(split.labels, goal)))
    return split


def _tables(log: EventLog) -> Iterator[pa.Table]:
    starts = np.searchsorted(log.offsets, np.arange(0, len(log), _EVENTS_AT_ONCE))
    for start, stop in pairwise(np.unique(np.append(starts, log.n_sessions)).tolist()):
        yield pa.Table.from_pandas(log.session_range(start, stop).to_frame(), preserve_index=False)
