"""Build matrices and lists on a Dask cluster, from Parquet on shared storage.

Row groups are read apart and regrouped into parts that each hold a range of whole sessions. Each
part sums its pairs, and each range of items merges the parts' sums in order and keeps its top k.
Every step is a pure task, so Dask redoes what a lost worker held.
"""

import operator
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
lazy from distributed import Client

from recsys.arrays import Flags, Ints
from recsys.covisit import plan
from recsys.covisit.census import Census, census_of, events_of, recent_counts
from recsys.covisit.kernel import Rows, merge_rows, sum_rows
from recsys.covisit.matrix import NeighbourMatrix, index_items, join_rows
from recsys.covisit.settings import Matrix
from recsys.errors import RecsysError
from recsys.events.assemble import assemble, concat
from recsys.events.catalogue import Catalogue
from recsys.events.collect import NoEventLeft
from recsys.events.ids import codes_in, united
from recsys.events.log import EventLog
from recsys.events.read import import_log
from recsys.events.settings import Reading
from recsys.progress import Progress, Step, silent
from recsys.recommend.lists import Lists
from recsys.recommend.matrices import resolve
from recsys.recommend.model import Model
from recsys.recommend.profile import Profile, profile_of
from recsys.recommend.rules import NOTHING_BARRED, Rules, matrices_needed
from recsys.recommend.settings import Ingredient, Recipe

Future = Any
Files = Sequence[str | Path]
_PART_EVENTS = 4_000_000


@dataclass(frozen=True)
class SpreadLog:
    """A log in parts on the workers, in the order of its session ids."""

    parts: list[Future]
    catalogue: Catalogue
    census: Census


@dataclass
class Cluster:
    client: Any
    progress: Progress = silent
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by reason
    shuffled: Counter[str] = field(default_factory=Counter)  # bytes of "events" and of "sums"

    def read(self, files: Files, reading: Reading, test_files: Files = ()) -> SpreadLog:
        """The events of `files`, and of any `test_files`, which are not filtered."""
        pieces = self._pieces(files, reading)
        pieces += self._pieces(test_files, reading.for_test_file()) if test_files else []
        facts = self.wait("Reading", [self.task(_facts, piece) for piece in pieces])
        sizes, ranges, samples = zip(*facts, strict=True)
        self.shuffled["events"] += 13 * sum(sizes)
        ids = [self.task(Catalogue.of, piece) for piece in pieces]
        catalogue = self._reduce(_unite, ids)

        marks = united(samples)[0]
        count = max(2 * len(self.client.nthreads()), -(-sum(sizes) // _PART_EVENTS))
        borders = np.unique(np.arange(1, count) * len(marks) // count)
        cut = [self.task(_cut, piece, marks, borders) for piece in pieces]
        held = self.wait("Regrouping", [self.task(list, each) for each in cut])
        parts = []
        for at in sorted({at for numbers in held for at in numbers}):
            slices = [
                self.task(operator.getitem, c, at)
                for c, n in zip(cut, held, strict=True)
                if at in n
            ]
            parts.append(self.task(_gather, slices, marks, catalogue))
        time_range = min(first for first, _ in ranges), max(last for _, last in ranges)
        census = self._reduce(operator.add, [self.task(census_of, p, time_range) for p in parts])
        return SpreadLog(parts, *self.wait("Counting items", [catalogue, census]))

    def matrix(self, log: SpreadLog, recipe: Recipe, ingredient: Ingredient) -> Future:
        """A future `NeighbourMatrix`, finished by the time that this returns."""
        _check(recipe)
        matrix, census = resolve(recipe, ingredient, lambda: log.census), self._share(log.census)
        work = np.cumsum(log.census.events)
        shares = np.arange(1, len(log.parts)) * work[-1] / len(log.parts)
        ranges = list(pairwise(np.unique([0, *np.searchsorted(work, shares), len(work)]).tolist()))
        sums = [
            self.task(_sum, p, matrix, recipe, log.census.time_range, ranges) for p in log.parts
        ]
        tops = [
            self.task(
                _merge, [self.task(operator.getitem, s, at) for s in sums], span, matrix, census
            )
            for at, span in enumerate(ranges)
        ]
        volumes = [self.task(lambda top: top[1], top) for top in tops]
        del sums  # Lets the workers free each sum once it is merged.
        self.shuffled["sums"] += sum(self.wait(f"Counting pairs: {ingredient.name}", volumes))
        return self.task(_join, tops)

    def fit(self, log: SpreadLog, recipe: Recipe) -> SpreadModel:
        _check(recipe)

        def recent(half_life: float) -> Any:
            newest = log.census.time_range[1]
            counts = [self.task(recent_counts, part, half_life, newest) for part in log.parts]
            return self._reduce(operator.add, counts).result()

        profile = profile_of(log.census, recipe, recent)
        needed = matrices_needed(recipe, profile)
        matrices = {at: self.matrix(log, recipe, recipe.matrices[at]) for at in needed}
        model = self.task(
            _model, recipe, matrices, self._share(profile), self._share(log.catalogue)
        )
        return SpreadModel(self, recipe, log.catalogue, model)

    def task(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(function, *arguments, pure=False)

    def _pieces(self, files: Files, reading: Reading) -> list[Future]:
        """The log of each row group that has events."""
        groups = [(Path(file).resolve(), at) for file in files for at in range(_row_groups(file))]
        read = [self.task(_read, *group, reading) for group in groups]
        accounts = [self.task(lambda pair: (pair[0] is not None, pair[1]), each) for each in read]
        found = self.wait("Reading", accounts)
        has_events = [has_any for has_any, _ in found]
        left_out: Counter[str] = sum((counts for _, counts in found), Counter())
        if not any(has_events):
            raise NoEventLeft(left_out)
        self.left_out += left_out
        return [self.task(operator.getitem, each, 0) for each in compress(read, has_events)]

    def _share(self, value: Any) -> Future:
        """Scattered data would be lost with its worker, but a task can be run again."""
        return self.task(lambda: value)

    def _reduce(self, combine: Callable[[Any, Any], Any], futures: list[Future]) -> Future:
        if len(futures) == 1:
            return futures[0]
        halves = futures[: len(futures) // 2], futures[len(futures) // 2 :]
        return self.task(combine, *(self._reduce(combine, half) for half in halves))

    def wait(self, stage: str, futures: list[Future]) -> list[Any]:
        results = []
        for done, future in enumerate(futures):
            self.progress(Step(stage, done, len(futures)))
            results.append(future.result())
        return results


@dataclass(frozen=True)
class SpreadModel:
    cluster: Cluster
    recipe: Recipe
    catalogue: Catalogue
    model: Future

    def recommend(
        self, sessions: SpreadLog, progress: Progress = silent, *, barred: Flags = NOTHING_BARRED
    ) -> Lists:
        tasks = [self.cluster.task(_recommend, self.model, part, barred) for part in sessions.parts]
        ids, item, score, *counts = zip(*self.cluster.wait("Making lists", tasks), strict=True)
        catalogue = self.catalogue.joined(sessions.catalogue)[0]
        lists = np.concatenate(item, axis=1), np.concatenate(score, axis=1)
        return Lists(pa.concat_arrays(ids), catalogue, *lists, *map(sum, counts))


@contextmanager
def connect(address: str, progress: Progress = silent) -> Iterator[Cluster]:
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError:
        raise RecsysError(
            "A cluster needs the dask extra: pip install 'dask[distributed]'."
        ) from None
    except (OSError, ValueError) as error:
        raise RecsysError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # `_share` means to.
        if not client.nthreads():
            raise RecsysError(f"The scheduler at {address} has no workers. Start some first.")
        yield Cluster(client, progress)


def _check(recipe: Recipe) -> None:
    if recipe.reranks or recipe.sample < 1:
        raise RecsysError("A cluster runs recipes without a reranker or a sample, such as blend.")


def _row_groups(file: str | Path) -> int:
    try:
        return int(pq.read_metadata(file).num_row_groups)
    except OSError, pa.ArrowException:
        raise RecsysError(
            f"{file} is not a readable Parquet file, which a cluster needs."
        ) from None


def _read(file: Path, group: int, reading: Reading) -> tuple[EventLog | None, Counter[str]]:
    """A row group's events, if it has any, and the rows that were left out, by reason."""
    rows = pq.ParquetFile(file).read_row_group(group)
    if not len(rows):
        return None, Counter()
    try:
        piece = import_log(rows, reading)
    except NoEventLeft as error:
        return None, error.left_out
    summary = piece.receipt.summary
    if not {"session", "time"} <= set(summary["files"][0]["columns"]) or reading.longest_session:
        raise RecsysError("A cluster needs a session and a time column, and caps no sessions.")
    left_out = Counter(summary["ignored_by_reason"]) + Counter(summary["rejected_by_reason"])
    return replace(piece.log, event_columns={}, item_columns={}), left_out


def _facts(log: EventLog) -> tuple[int, tuple[int, int], pa.Array]:
    """The samples hold an id that is no integer, if there is one: that decides the ids' order."""
    is_text = pc.invert(pc.match_substring_regex(log.session_ids, "^-?[0-9]+$"))
    samples = log.session_ids.take(np.linspace(0, log.n_sessions - 1, 20).astype(int))
    return (
        len(log),
        log.time_range,
        pa.concat_arrays([samples, log.session_ids.filter(is_text)[:1]]),
    )


def _unite(first: Catalogue, second: Catalogue) -> Catalogue:
    ids = united([first.ids, second.ids])[0]
    both = first.joined(second)[0]
    return Catalogue(ids, None if both.names is None else both.names.take(codes_in(both.ids, ids)))


def _cut(piece: EventLog, marks: pa.Array, borders: Ints) -> dict[int, EventLog]:
    _, (mark_ranks, ranks) = united([marks, piece.session_ids])
    part = np.searchsorted(mark_ranks[borders], ranks)
    return {int(at): piece.keep_sessions(part == at) for at in np.unique(part)}


def _gather(slices: list[EventLog], marks: pa.Array, catalogue: Catalogue) -> EventLog:
    """One part, with the whole log's item codes and order of sessions."""
    log = concat(slices)
    ids, (_, sessions) = united([marks, log.session_ids])
    item = codes_in(catalogue.ids, log.item_ids)[log.item]
    columns = np.repeat(sessions, log.lengths), item, log.time, log.type
    return assemble(*columns, ids, catalogue.ids, item_names=catalogue.names)


def _sum(
    part: EventLog, matrix: Matrix, recipe: Recipe, times: tuple[int, int], ranges: list[Any]
) -> list[Rows]:
    events, weighting = events_of(part), plan.weighting_of(matrix, recipe.type_weights, times)
    index = index_items(part, plan.reach_of(matrix), weighting)
    scratch = plan.new_scratch(part.n_items)
    return [sum_rows(events, index, first, stop, weighting, 0, scratch) for first, stop in ranges]


def _merge(
    sums: list[Rows], span: tuple[int, int], matrix: Matrix, census: Census
) -> tuple[Rows, int]:
    """The finished rows of a range of items, and the bytes that they were made from."""
    parts = Rows(*map(np.concatenate, zip(*sums, strict=True)))
    selection = plan.selection_of(matrix, census)
    scratch = plan.new_scratch(len(census.events), selection)
    return merge_rows(parts, *span, selection, scratch), sum(array.nbytes for array in parts)


def _join(tops: list[tuple[Rows, int]]) -> NeighbourMatrix:
    parts = [rows for rows, _ in tops]
    return NeighbourMatrix(*join_rows(parts, sum(len(rows.neighbour) for rows in parts)))


def _model(
    recipe: Recipe, matrices: dict[int, NeighbourMatrix], profile: Profile, catalogue: Catalogue
) -> Model:
    return Model(Rules(recipe, matrices, profile), catalogue)


def _recommend(model: Model, part: EventLog, barred: Flags) -> tuple[Any, ...]:
    made = model.recommend(part, barred=barred)
    return made.session_ids, made.item, made.score, made.without_candidates, made.without_new
