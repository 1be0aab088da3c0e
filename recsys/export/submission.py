"""The Kaggle OTTO submission: `session_type,labels`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.core.files import as_path
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended, chunks_of, in_threads, mapped_ahead, worthwhile
from recsys.data.cells import is_digits
from recsys.data.lists import Lists, listed_ids
from recsys.data.types import TARGETS
from recsys.export.tables import csv_field, format_of, lines_of, open_output
from recsys.recommend.settings import Recipe
from recsys.sources.controls import DEFAULT_CHUNK_SIZE

HEADER = b"session_type,labels\n"


class Recommender[Sessions](Protocol):
    """A model on this machine, or on a cluster."""

    @property
    def recipe(self) -> Recipe: ...

    def recommend(
        self, sessions: Sessions, *, exclude: list[str] = ..., progress: Progress = ...
    ) -> Lists: ...


@dataclass(frozen=True, eq=False)
class Submission:
    """Lists that have passed the format's checks."""

    lists: Lists
    unrestricted: Lists  # before ids with white space gave up their places
    replaced: Mapping[str, int]  # ids with white space, and how often each gave up its place
    chunk_size: int = DEFAULT_CHUNK_SIZE

    def __post_init__(self) -> None:
        def repeats(part: tuple[int, slice]) -> bool:
            ordered = np.sort(self.lists.item[part])
            return bool(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any())

        if any(mapped_ahead(repeats, self._parts(DEFAULT_CHUNK_SIZE))):
            raise RecsysError("The submission failed its check: a list repeats an item.")

    @property
    def rows(self) -> int:
        return len(TARGETS) * len(self.lists)

    def summary(self) -> dict[str, object]:
        return {
            "sessions": len(self.lists),
            "rows": self.rows,
            "without_candidates": self.lists.without_candidates,
            "without_new": self.lists.without_new,
            "without_events": self.lists.without_events,
            "replaced": dict(self.replaced),
        }

    def notes(self) -> list[str]:
        """What a user should know before handing it in."""
        notes = self.lists.notes()
        if self.replaced:
            shown = ", ".join(f"'{id_}' ({n:,}×)" for id_, n in list(self.replaced.items())[:20])
            more = f" and {len(self.replaced) - 20:,} more" if len(self.replaced) > 20 else ""
            notes.append(
                "A submission cannot hold ids with white space, so the next-best item took the "
                f"place of {shown}{more}. The long table of recommendations keeps them."
            )
        return notes

    def write(self, path: str | Path, progress: Progress = silent) -> None:
        """Write .csv or .csv.gz: every session's clicks row, then the carts, then the orders.

        Args:
            path: The file to write.
            progress: Is called with each step, and may raise to stop.
        """
        format_of(path := as_path(path), ("csv",))
        parts = self._parts(worthwhile(self.chunk_size, len(self.lists)))
        with open_output(path) as file:
            file.write(HEADER)
            file.writelines(in_threads(self._lines, parts, "Writing rows", progress))

    def preview(self, count: int = 5) -> pa.Table:
        """The first rows."""
        names, labels = self._fields(0, slice(count))
        return pa.table({"session_type": names, "labels": labels})

    def _parts(self, size: int) -> list[tuple[int, slice]]:
        """A target and some sessions, in the order of the file."""
        return list(product(range(len(TARGETS)), chunks_of(len(self.lists), size)))

    def _lines(self, part: tuple[int, slice]) -> memoryview:
        names, labels = self._fields(*part)
        return lines_of(names, ",", labels)

    def _fields(self, target: int, sessions: slice) -> tuple[pa.Array, pa.Array]:
        ids = listed_ids(self.lists.item[target, sessions], self.lists.catalogue.ids)
        names = pc.binary_join_element_wise(self.lists.query_ids[sessions], TARGETS[target], "_")
        return csv_field(names), csv_field(pc.binary_join(ids, " "))


def submit[Sessions](
    model: Recommender[Sessions], test: Sessions, progress: Progress = silent
) -> Submission:
    """The Kaggle OTTO submission for some sessions. Its `write` saves it.

    Args:
        model: A fitted recipe.
        test: The sessions: an event log, a DataFrame, or the paths of files.
        progress: Is called with each step, and may raise to stop.
    """
    if not hasattr(model, "recommend"):
        raise RecsysError("Give submit a fitted model, such as fit(log, 'blend').")
    lists, replaced = model.recommend(test, progress=progress), {}
    excluded = unwritable(lists.catalogue.ids)
    if excluded.all():
        raise RecsysError(
            "Every item id holds white space, which a submission cannot. Use a column of codes "
            "as the item, or export the long table of recommendations."
        )
    if excluded.any():
        replaced = times_listed(lists, excluded)
    ids = lists.catalogue.ids.filter(excluded).to_pylist()
    writable = model.recommend(test, exclude=ids, progress=progress) if replaced else lists
    checked = partial(Submission, writable, lists, replaced, model.recipe.chunk_size)
    return attended(lambda _: checked(), Step("Checking the lists"), progress)


def unwritable(ids: pa.Array) -> Flags:
    if is_digits(ids):
        return np.zeros(len(ids), bool)
    return np.array(pc.match_substring_regex(ids, r"[\s\pZ\x0b\x1c-\x1f\x85]"))


def times_listed(lists: Lists, flagged: Flags) -> dict[str, int]:
    """How many lists hold each of the flagged items, most first."""
    codes, counts = np.unique(
        lists.item[flagged[lists.item] & (lists.item >= 0)], return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    return dict(
        zip(lists.catalogue.ids.take(codes[order]).to_pylist(), counts[order].tolist(), strict=True)
    )
