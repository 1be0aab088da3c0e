"""Delete a dataset or table for good, with all that came of it."""

import re
from collections.abc import Hashable
from pathlib import Path

from recsys.core.memo import forget_everywhere
from recsys.workspace.home import ID, discard, tied_to
from recsys.workspace.jobs import forget_jobs
from recsys.workspace.runs import delete_runs_of
from recsys.workspace.store import lock


def delete_for_good(data_id: str, path: Path) -> None:
    """Its own folder goes last, so that a deletion that was cut short can be done again."""
    with lock:
        scratch = tied_to(data_id)
        drafts = [found for each in scratch for found in re.findall(rf"\b{ID}\b", each.name)]

        def is_doomed(key: Hashable) -> bool:
            return _mentions(key, [data_id, *drafts])

        forget_jobs(is_doomed)
        forget_everywhere(is_doomed)
        delete_runs_of(data_id)
        for each in [*scratch, path]:
            discard(each)


def _mentions(key: object, ids: list[str]) -> bool:
    if isinstance(key, tuple):
        return any(_mentions(part, ids) for part in key)
    return isinstance(key, (str, Path)) and any(each in str(key) for each in ids)
